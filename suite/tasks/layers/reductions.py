"""Summaries along an axis."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference import reductions as reference
from refbench.suite.cases import Case, Draw
from refbench.suite.margins import separated
from refbench.suite.precision import Precision
from refbench.suite.stress import EXTREMES, stressed
from refbench.suite.task import Task


def _values(draw: Draw, shape: tuple[int, ...] = (37, 67)) -> Tree:
    return {"x": draw.normal(*shape)}


def _rows_to_map(draw: Draw, rows: int = 37) -> Tree:
    return {"x": draw.normal(rows, 3), "projection": draw.normal(3, 3)}


def _quarters(draw: Draw) -> Tree:
    """A mean that float16 can hold, of more values than it can count."""
    return {"x": 0.25 + draw.normal(70001) / 16}


def _statistic(name: str) -> Iterator[Case]:
    options, exact = {"statistic": name}, ("x",) * (name == "maximum")
    yield from stressed(Case(name, _values, options, exact=exact), "x", shape=((2, 20011),))
    columns = Case(
        f"{name}_of_columns", partial(_values, shape=(20011, 3)), options | {"axis": 0}, "stress", exact=exact
    )
    yield from stressed(columns, "x", only="offset nan")
    yield Case(f"{name}_of_all", partial(_values, shape=(5, 7, 11)), options | {"axis": None}, exact=exact)


def _each_value(name: str, ndim: int, options: Mapping[str, Any]) -> tuple[int, ...]:
    """A sum may cancel to nearly nothing, so sums share one budget. The other statistics have one each."""
    shared = name.startswith("gradient.") or options["statistic"] in ("sum", "mean")
    return () if shared else tuple(range(ndim))


def _clear_median(inputs: Tree, options: Mapping[str, Any], precision: Precision) -> Tree:
    x = inputs["x"]
    return inputs | {"x": separated(x, x.shape[-1], precision)} if options["statistic"] == "median" else inputs


reductions = Task(
    reference.reductions,
    (
        *(case for name in ("sum", "mean", "variance", "maximum", "norm") for case in _statistic(name)),
        Case(
            "unbiased_variance",
            partial(_values, shape=(5, 7, 11)),
            {"statistic": "variance", "axis": 1, "correction": 1},
        ),
        Case("median", partial(_values, shape=(37, 6)), {"statistic": "median"}),
        Case("mean_of_70001", _quarters, {"statistic": "mean"}, "stress"),
        *stressed(Case("mapped_sum", _rows_to_map), "x", only="strided", rows=(20011,)),
        *stressed(Case("mapped_norm", _rows_to_map, {"statistic": "norm"}), "x", only="strided", rows=(20011,)),
        Case("batch", partial(_values, shape=(512, 1024)), {"statistic": "variance"}, items=512),
    ),
    wrt=("x",),
    slices=_each_value,
    settle=_clear_median,
)

cumsum = Task(
    reference.cumsum,
    (
        *stressed(Case("rows", _values), "x", shape=((2, 20011),)),
        Case("first_axis", partial(_values, shape=(5, 7, 11)), {"axis": 0}),
        Case("batch", partial(_values, shape=(256, 1024)), items=256),
    ),
    wrt=("x",),
)

top_k = Task(
    reference.top_k,
    (
        *stressed(Case("rows", _values), "x", without=EXTREMES, shape=((37, 5), (2, 20011))),
        Case("rising", lambda draw: {"x": np.sort(draw.normal(2, 20011))}, tier="stress"),  # the winners are neighbours
        Case("one", partial(_values, shape=(5, 7, 11)), {"k": 1}),
        Case("batch", partial(_values, shape=(256, 1024)), items=256),
    ),
    wrt=("x",),
    settle=lambda inputs, options, precision: {"x": separated(inputs["x"], options["k"] + 1, precision)},
)
