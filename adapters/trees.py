"""Arrays nested in dicts, the form in which inputs and outputs travel."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

Tree: TypeAlias = dict[str, Any]


def tree_map(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Apply `function` to each leaf, and to the matching leaves of any other trees."""
    if isinstance(tree, Mapping):
        return {name: tree_map(function, branch, *(other[name] for other in others)) for name, branch in tree.items()}
    return function(tree, *others)


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Tree:
    """The leaves under dotted names: {"gradient": {"x": a}} becomes {"gradient.x": a}."""
    leaves: Tree = {}
    for name, branch in tree.items():
        leaves |= flatten(branch, f"{prefix}{name}.") if isinstance(branch, Mapping) else {prefix + name: branch}
    return leaves
