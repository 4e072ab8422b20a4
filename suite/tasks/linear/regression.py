"""Linear models of quantities."""

from functools import partial

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.classical import least_squares, sparse_regression, stochastic
from refbench.suite.cases import Case, Draw
from refbench.suite.invariants import optima
from refbench.suite.tables.drawn import regression
from refbench.suite.tables.real import DIABETES, RAW_DIABETES
from refbench.suite.tables.records import large, linear, on_tables
from refbench.suite.tables.stress import tabular
from refbench.suite.task import Quality

_wide = partial(regression, rows=23, width=41)


def _table(draw: Draw, rows: int = 101, width: int = 7) -> Tree:
    x = draw.normal(rows, width)
    return {"x": x, "y": x @ draw.normal(width) + 3 + draw.normal(rows) / 2}


def _nearly_collinear(draw: Draw) -> Tree:
    """Well within what the precision can resolve, unless the normal equations square the condition number."""
    x = draw.normal(101, 7)
    x[:, 1] = x[:, 0] + 10 * draw.precision.eps**0.5 * x[:, 1]
    return {"x": x, "y": x @ draw.normal(7) + 3}


def _rise_and_fall(draw: Draw) -> Tree:
    """The validation error rises as a quick feature overshoots, and much later falls lower as a slow one is learnt."""
    x = np.linalg.qr(np.column_stack([np.ones(40), draw.normal(40, 2)]))[0][:, 1:] * 40**0.5 * (1, 0.1)
    return {"x": x, "y": x @ (1, 10), "validation_x": x[::-1], "validation_y": x[::-1] @ (0.6, 10)}


linear_regression = on_tables(
    least_squares.linear_regression,
    (
        *tabular(Case("table", _table), plus="target_offset negative_offset large row_scales zeros", rows=(20011,)),
        Case("nearly_collinear", _nearly_collinear, tier="stress"),
        Case("no_intercept", _table, {"fit_intercept": False}),
        Case("polynomial", partial(regression, width=2), {"degree": 3}),
        Case("wide", _wide, tier="stress"),
        Case("diabetes", RAW_DIABETES.training),
        Case("tall", partial(_table, rows=5000, width=50), items=5000),
        large(regression),
    ),
    Quality(RAW_DIABETES.metric, Case("diabetes", RAW_DIABETES.training), linear(RAW_DIABETES).score),
    invariants=optima.with_effects,
    headline=True,
)
ridge = on_tables(
    least_squares.ridge,
    (*tabular(Case("table", regression), plus="target_offset"), Case("wide", _wide, {"l2": 0.5}), large(regression)),
    linear(DIABETES, l2=0.05),
    invariants=optima.with_effects,
)
lasso = on_tables(
    sparse_regression.lasso,
    (
        *tabular(Case("table", regression), plus="target_offset", without="tiny"),
        Case("wide", _wide, {"l1": 0.3}),
        large(regression),
    ),
    linear(DIABETES, l1=1.0),
    invariants=optima.squared_error,
)
elastic_net = on_tables(
    sparse_regression.elastic_net,
    (
        *tabular(Case("table", regression), plus="target_offset", without="tiny"),
        Case("wide", _wide, {"l1": 0.05, "l2": 0.3}),
        large(regression),
    ),
    linear(DIABETES, l1=0.5, l2=0.05),
    invariants=optima.squared_error,
)
sgd_regression = on_tables(
    stochastic.sgd_regression,
    (
        # With one rate for all, offset or unscaled features make any such descent diverge.
        *tabular(Case("stochastic", regression), plus="target_offset", without="offset feature_scales"),
        Case("mini_batch", regression, {"batch": 16, "learning_rate": 0.05, "l2": 0.1}),
        Case("full_batch", regression, {"batch": None, "learning_rate": 0.1, "epochs": 20}),
        Case("early_stopping", _rise_and_fall, {"epochs": 60, "l2": 0.001}),
        Case("patient", _rise_and_fall, {"epochs": 60, "patience": 50}),
        large(regression, learning_rate=0.001),
    ),
    linear(DIABETES, learning_rate=0.003, l2=0.01),
    axes={"validation_x": "held-out features", "validation_y": "held-out"},
    decides=True,
)
