"""Builds a backend's tables from its folders, so that adding a function is all it takes to add an entry."""

import re
from importlib import import_module
from importlib.resources import files
from pkgutil import iter_modules

from refbench.adapters.backend import Entry, Kind
from refbench.adapters.fault import Fault


def entries(package: str, kind: Kind = "native") -> dict[str, Entry]:
    """Every public function in a package, as the entry for the task of that name.

    The modules are read and not imported, since importing them imports the framework.
    """
    return {
        name: Entry(f"{package}.{path.name.removesuffix('.py')}:{name}", kind)
        for path in files(package).iterdir()
        if path.name.endswith(".py") and not path.name.startswith("_")
        for name in re.findall(r"^def ([a-z]\w*)\(", path.read_text("utf-8"), re.MULTILINE)
    }


def faults(package: str) -> tuple[Fault, ...]:
    """Every Fault in a package."""
    modules = (import_module(f"{package}.{module.name}") for module in iter_modules(import_module(package).__path__))
    return tuple(value for module in modules for value in vars(module).values() if isinstance(value, Fault))


PORTABLE = entries("refbench.adapters.portable", "portable")
