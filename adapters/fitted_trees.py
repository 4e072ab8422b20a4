"""Lays out a library's fitted trees as the tree tasks return them."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from refbench.adapters.backend import Tensor
from refbench.adapters.trees import Tree

PARTS = "feature threshold value"


class Split(NamedTuple):
    feature: int
    threshold: float
    """The largest value that goes to the left."""
    left: Any
    right: Any


def breadth_first(root: Any, visit: Callable[[Any], Split | Tensor], x: Tensor, depth: int | None) -> Tree:
    """`visit` takes one of the library's nodes to its Split, or if it is a leaf to its values."""
    nodes, size = [visit(root)], 2 * len(x) - 1 if depth is None else min(2 ** (depth + 1) - 1, 2 * len(x) - 1)
    for node in nodes:
        if isinstance(node, Split):
            nodes += [visit(node.left), visit(node.right)]
    feature, threshold, value = np.full(size, -1), np.zeros(size), np.zeros((size, np.size(nodes[-1])))
    for index, node in enumerate(nodes):
        if isinstance(node, Split):
            feature[index], threshold[index] = node[:2]
        else:
            value[index] = node
    rounded = threshold.astype(x.dtype)  # downwards, so that it parts the same rows
    rounded = np.where(rounded > threshold, np.nextafter(rounded, -np.inf), rounded)
    return {"feature": feature, "threshold": rounded, "value": value}


def stacked(trees: Iterable[Tree]) -> Tree:
    every = list(trees)
    return {name: np.stack([tree[name] for tree in every]) for name in every[0]}
