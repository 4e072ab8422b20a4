"""The kinds of hard input that tables have, beside those of any array."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.suite.cases import Case, Draw
from refbench.suite.judging.problem import Job, Problem, Solve
from refbench.suite.precision import Precision
from refbench.suite.stress import spread, stressed

_TABLES = "x queries validation_x centres means a b"
_TARGETS = "y validation_y targets predictions"


def _each(names: str, change: Callable[[Array, Draw], Array]) -> Callable[[Tree, Draw], Tree]:
    return lambda inputs, draw: inputs | {name: change(inputs[name], draw) for name in names.split() if name in inputs}


def _duplicate_rows(inputs: Tree, draw: Draw) -> Tree:
    """The last third of the rows repeat others, targets included."""
    count = len(inputs["x" if "x" in inputs else "a"])
    rows = np.where(np.arange(count) < 2 * count // 3, np.arange(count), draw.integers(count // 3 + 1, count))
    return _each("x a y labels", lambda array, _: array[rows])(inputs, draw)


def _rare_class(inputs: Tree, draw: Draw) -> Tree:
    """The last class keeps two rows."""

    def thinned(y: Array, _: Draw) -> Array:
        return np.where((y == y.max()) & (np.cumsum(y == y.max()) > 2), y.min(), y)

    return _each("y labels", thinned)(inputs, draw)


_KINDS = {
    "target_offset": _each(_TARGETS, lambda y, draw: y + spread(draw) if y.dtype.kind == "f" else y),
    "collinear": _each(_TABLES, lambda x, _: np.column_stack([x[:, :-1], 2 * x[:, 0]])),
    "constant": _each(_TABLES, lambda x, _: np.column_stack([x[:, :-1], np.full(len(x), 0.7)])),
    "duplicate_rows": _duplicate_rows,
    "rare_class": _rare_class,
    "named_classes": _each("y", lambda y, _: 3 * y + 2),
    "two_places": _each(_TABLES, lambda x, draw: x + spread(draw) * (np.arange(len(x)) % 2)[:, None]),
}
_USUAL = "offset feature_scales tiny strided transposed collinear constant duplicate_rows"


def tabular(
    base: Case, *, plus: str = "", without: str = "", only: str = _USUAL, exact_offset: bool = False, **sizes: Any
) -> Iterator[Case]:
    """An ordinary case on a table, then its stress cases. `sizes` are as for `stressed`.

    `exact_offset` is for methods that depend only on the ranks of distances, which one rounding of an offset value
    would change. Their problem is posed near the origin, and then moved without rounding.
    """
    names = [name for name in [*only.split(), *plus.split()] if name not in without.split()]
    shared = list(stressed(base, _TABLES, only=" ".join(name for name in names if name not in _KINDS), **sizes))
    if exact_offset:
        shared = [_exactly_offset(case) if case.name.endswith("-offset") else case for case in shared]
    derived = [partial(_of_kind, name) for name in names if name in _KINDS]
    # Cases of one shape stay together, since they share a compilation.
    yield from (case for case in shared if case is base or case.derive)
    yield from (replace(derive(base), derive=derive) for derive in derived)
    yield from (case for case in shared if case is not base and not case.derive)


def _exactly_offset(case: Case) -> Case:
    def build(draw: Draw) -> Tree:
        return {"x": draw.precision.round(case.build(draw)["x"]) - _whole_offset(draw.precision)}

    def judging(solve: Solve, job: Job) -> Problem:
        problem = solve(job)
        return replace(
            problem, job=replace(problem.job, inputs={"x": job.inputs["x"] + _whole_offset(problem.precision)})
        )

    derive = case.derive
    return replace(case, build=build, judging=judging, derive=derive and (lambda other: _exactly_offset(derive(other))))


def _whole_offset(precision: Precision) -> int:
    return round(float(precision.eps**-0.5))


def _of_kind(name: str, case: Case) -> Case:
    def build(draw: Draw) -> Tree:
        return _KINDS[name](case.build(draw), draw)

    return replace(case, name=f"{case.name}-{name}", build=build, tier="stress", items=None)
