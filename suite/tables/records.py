"""The record of a task on tables."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.classical.tables import is_classes
from refbench.suite.cases import Builder, Case
from refbench.suite.judging.slices import whole
from refbench.suite.precision import WIDE_DTYPES, Precision
from refbench.suite.tables.real import Table
from refbench.suite.task import Quality, Task

_AXES = {
    "x": "rows features",
    "a": "rows features",
    "y": "rows",
    "labels": "rows",
    "queries": "queries features",
    "centres": "clusters features",
    "means": "components features",
    "samples": "models draws",
}


def on_tables(
    reference: Callable[..., Any], cases: Iterable[Case], quality: Quality, *, axes: Mapping[str, str] = {}, **more: Any
) -> Task:
    """`axes` adds to the usual ones. The case that is scored is also judged and timed, if it has `items`."""
    scored = [quality.case] if quality.case.items else []
    fields: dict[str, Any] = {"dtypes": WIDE_DTYPES, "slices": whole, "hints": hints, "axes": {**_AXES, **axes}} | more
    ordered = sorted([*cases, *scored], key=lambda case: case.on_request)
    return Task(reference, tuple(ordered), quality=quality, **fields)


def hints(inputs: Tree, options: Mapping[str, Any], precision: Precision) -> dict[str, Any]:
    """`tol` is a stopping tolerance that is tight enough to check. `classes` lets compiled code fix its shapes."""
    classes = [inputs[name] for name in ("y", "labels") if name in inputs and is_classes(inputs[name])]
    return {"tol": precision.eps**0.75} | ({"classes": len(np.unique(classes[0]))} if classes else {})


def held_out(table: Table, output: str = "output", **options: Any) -> Quality:
    """For a task that predicts its queries."""
    case = Case(table.name, table.with_queries, options, items=table.rows)
    return Quality(table.metric, case, lambda fitted: table.error(fitted[output]))


def linear(table: Table, **options: Any) -> Quality:
    """For a task that returns `coef` and `intercept`."""
    case = Case(table.name, table.training, options, items=table.rows)
    return Quality(table.metric, case, lambda fitted: table.error(table.linear(fitted)))


def embedded(table: Table, build: Builder, read: Callable[[Tree], Array], **options: Any) -> Quality:
    case = Case(table.name, build, options, items=table.rows)
    metric = f"nearest-neighbour error rate among embedded {table.name}"
    return Quality(metric, case, lambda fitted: table.neighbour_error(read(fitted)))


def large(build: Builder, rows: int = 20000, **options: Any) -> Case:
    """The case on which speed is compared with scikit-learn. Methods that are cubic in the rows take fewer."""
    return Case("large", partial(build, rows=rows, width=20), options, items=rows, slow=True)
