"""Tells whether a case keeps clear of every decision that rounding could flip, without knowing what they are."""

from collections.abc import Callable, Container

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array, Named
from refbench.suite.cases import Draw
from refbench.suite.precision import FLOAT64, PRECISIONS, is_float

_REACH = PRECISIONS["float32"].limit * PRECISIONS["float32"].eps
"""Of a column's deviation. It is the same in float64, where it also has to stand out from the truth's rounding."""


def is_steady(run: Callable[[Tree], Named], inputs: Tree, exact: Container[str], draw: Draw) -> bool:
    """Push the inputs both ways by more than honest errors would. Labels must stay, and numbers move in a line.

    They also move by a few of their own roundings, as in the runs that set the budget. Those that are `exact` stay.
    """

    def push(x: Array) -> Array:
        return draw.normal(*x.shape) * (_REACH * x.std(0) + 2 * draw.precision.eps * np.abs(x))

    wide = {name: FLOAT64.round(x) for name, x in inputs.items()}
    pushes = {name: push(x) for name, x in wide.items() if is_float(x) and name not in exact}
    low, middle, high = (run(wide | {name: wide[name] + s * d for name, d in pushes.items()}) for s in (-1, 0, 1))
    return all(_in_line(low[name], y, high[name]) for name, y in middle.items())


def _in_line(low: Array, middle: Array, high: Array) -> bool:
    if not is_float(middle):
        return np.array_equal(low, middle) and np.array_equal(high, middle)
    bend, slope = np.abs(low + high - 2 * middle).max(), np.abs(high - low).max()
    return bool(bend <= slope / 8 + 8 * _REACH * (middle.std() or np.abs(middle).max()))
