"""Factorizations."""

from functools import partial

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.classical import decompositions
from refbench.suite.cases import Case, Draw
from refbench.suite.invariants import spectra
from refbench.suite.tables import drawn
from refbench.suite.tables.real import DIGITS, RAW_DIABETES
from refbench.suite.tables.records import large, on_tables
from refbench.suite.tables.stress import tabular
from refbench.suite.task import Quality


def _matrix(draw: Draw, rows: int = 37, width: int = 7) -> Tree:
    return {"a": drawn.points(draw, rows, width)["x"]}


def _rank_three(draw: Draw) -> Tree:
    """Whole numbers, so that rounding adds no rank."""
    return {"a": (draw.integers(9, 37, 3) - 4.0) @ (draw.integers(9, 3, 7) - 4.0)}


def _with_spectrum(*singular: float) -> "partial[Tree]":
    def build(singular: tuple[float, ...], draw: Draw) -> Tree:
        left, right = (np.linalg.qr(draw.normal(rows, 7))[0] for rows in (37, 7))
        return {"a": left * singular @ right.T}

    return partial(build, singular)


def _truncation_error(factors: Tree) -> float:
    kept = factors["u"][:, :16] * factors["s"][:16] @ factors["vt"][:16]
    return float(np.sqrt(np.mean(np.square(kept - DIGITS.data.x))))


def _design(draw: Draw) -> Tree:
    return {"a": np.column_stack([RAW_DIABETES.data.x, np.ones(RAW_DIABETES.rows)])}


def _regression_error(inverse: Tree) -> float:
    w = inverse["output"] @ RAW_DIABETES.data.y
    return RAW_DIABETES.error(RAW_DIABETES.linear({"coef": w[:-1], "intercept": w[-1]}))


svd = on_tables(
    decompositions.svd,
    (
        *tabular(Case("matrix", _matrix), plus="row_scales"),
        Case("rank_three", _rank_three, tier="stress"),
        Case("equal_values", _with_spectrum(3, 3, 3, 1, 1, 1, 1), tier="stress"),
        Case("wide", partial(_matrix, rows=23, width=41)),
        large(_matrix),
    ),
    Quality(
        "RMSE of digits at rank 16",
        Case("digits", lambda draw: {"a": DIGITS.data.x}, items=DIGITS.rows),
        _truncation_error,
    ),
    invariants=spectra.factorization,
)
pseudoinverse = on_tables(
    decompositions.pseudoinverse,
    (
        *tabular(Case("matrix", _matrix), without="offset feature_scales"),
        Case("rank_three", _rank_three),
        Case("ill_conditioned", _with_spectrum(*np.geomspace(1, 0.001, 7)), tier="stress"),
        Case("cut_off", _with_spectrum(10, 5, 3, 1, 0.04, 0.03, 0.02), {"rtol": 0.01}),
        Case("wide", partial(_matrix, rows=23, width=41)),
        large(_matrix),
    ),
    Quality(RAW_DIABETES.metric, Case("diabetes", _design, {"rtol": 1e-5}, items=RAW_DIABETES.rows), _regression_error),
)
