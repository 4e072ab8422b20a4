"""Checks machine-learning code against NumPy references, and times what is right."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from refbench.suite.checking.api import check, expected
    from refbench.suite.checking.report import Report

__version__ = "0.1.0"
__all__ = ["Report", "check", "expected"]


def __getattr__(name: str) -> Any:
    """Imported on use, so that an adapter, or the pytest plugin, can be loaded without the whole suite."""
    if name not in __all__:
        raise AttributeError(f"module 'refbench' has no attribute {name!r}")
    return getattr(import_module(f"refbench.suite.checking.{'report' if name == 'Report' else 'api'}"), name)
