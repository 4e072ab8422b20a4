"""Comparing and thinning boxes."""

from functools import partial

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference import boxes
from refbench.reference.arrays import Array
from refbench.suite.cases import Case, Draw
from refbench.suite.judging.slices import whole
from refbench.suite.precision import WIDE_DTYPES
from refbench.suite.stress import stressed
from refbench.suite.task import Task

_KINDS = "offset tiny strided transposed"


def _boxes(draw: Draw, count: int) -> Array:
    """In a few crowds, as a detector proposes them."""
    centres = draw.rng.uniform(0, 100, (count // 12 + 1, 2))[draw.integers(count // 12 + 1, count)] + 3 * draw.normal(
        count, 2
    )
    halves = draw.rng.uniform(6, 14, (count, 2))
    return np.hstack([centres - halves, centres + halves])


def _two_sets(draw: Draw, count: int = 80) -> Tree:
    every = _boxes(draw, count)
    return {"a": every[: count // 3], "b": every[count // 3 :]}


def _on_a_grid(draw: Draw) -> Tree:
    """Boxes that touch, coincide, hold each other, or have no area."""
    return {
        name: np.sort(draw.integers(4, count, 2, 2), 1).reshape(-1, 4).astype(float)
        for name, count in (("a", 26), ("b", 54))
    }


def _proposals(draw: Draw, count: int = 151) -> Tree:
    return {"boxes": _boxes(draw, count), "scores": draw.normal(count)}


def _tied(draw: Draw) -> Tree:
    """Many scores are equal, and many boxes are exactly half of another."""
    corners = draw.integers(7, 151, 2)
    return {
        "boxes": np.hstack([corners, corners + 2 ** draw.integers(2, 151, 2)]).astype(float),
        "scores": draw.integers(3, 151) / 2,
    }


def _chain(draw: Draw) -> Tree:
    """Each box overlaps only the next, so one that is suppressed must not suppress in turn."""
    return {"boxes": np.arange(151)[:, None] * [0, 3, 0, 3] + [0.0, 0, 10, 10], "scores": -np.arange(151.0)}


box_iou = Task(
    boxes.box_iou,
    (
        *stressed(Case("crowds", _two_sets), "a b", only=_KINDS),
        Case("degenerate", _on_a_grid, tier="stress", exact=("a", "b")),
        Case("anchors", partial(_two_sets, count=1500), items=500),
    ),
    axes={"a": "boxes coordinates", "b": "others coordinates"},
    slices=whole,
    dtypes=WIDE_DTYPES,
)
non_max_suppression = Task(
    boxes.non_max_suppression,
    (
        *stressed(Case("crowds", _proposals), "boxes", only=_KINDS),
        Case("ties", _tied, exact=("boxes",)),
        Case("chain", _chain),
        Case("strict", _proposals, {"threshold": 0.2}),
        Case("proposals", partial(_proposals, count=1000), items=1000),
    ),
    axes={"boxes": "boxes coordinates", "scores": "boxes"},
    exact=("scores",),
    decides=True,
    dtypes=WIDE_DTYPES,
)
