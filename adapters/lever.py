"""The ways in which a framework's experts make it faster. The tuned mode measures which of them pay."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Lever:
    """It changes neither the precision nor the mathematics."""

    name: str
    recipe: str
    """What a user writes to get it."""
    drivers: str = "function optimizer network"
    """The kinds of task for which it is tried."""
    mode: str | None = None
    """In place of the usual one."""
    entries: Mapping[str, str] = field(default_factory=dict, hash=False)
    """{task: "module:name"} of functions in place of its own. It is then tried only where one of them is used."""
    trainer: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Keywords for the runtime's `trainer`."""
    looped: bool = False
    """Whether the trainer takes several steps in a call, as a `LoopingTrainer`."""
    device: str | None = None
    """The one kind of device that has it."""
    quoted: bool = False
    """Whether the source of its entries is part of the recipe."""

    @property
    def text(self) -> str:
        return "\n\n".join([self.recipe, *(map(_source, self.entries.values()) if self.quoted else ())])


def _source(function: str) -> str:
    """Read and not imported, since importing it imports the framework."""
    module, _, name = function.partition(":")
    spec = find_spec(module)
    assert spec
    assert spec.origin
    source = Path(spec.origin).read_text("utf-8")
    node = next(node for node in ast.parse(source).body if getattr(node, "name", None) == name)
    return str(ast.get_source_segment(source, node))
