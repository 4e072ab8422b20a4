"""Linear and quadratic classifiers."""

from functools import partial
from typing import Any

from refbench.adapters.trees import Tree
from refbench.reference.classical import discriminants, logistic, stochastic
from refbench.suite.cases import Case, Draw
from refbench.suite.invariants import optima
from refbench.suite.tables.drawn import QUERIES, ROWS, WIDTH, classes, two_classes
from refbench.suite.tables.real import BINARY_CANCER, DIGITS, MNIST
from refbench.suite.tables.records import held_out, large, linear, on_tables
from refbench.suite.tables.stress import tabular

_queried = partial(classes, queries=QUERIES)
_WIDE: dict[str, Any] = {"rows": 23, "width": 41}


def _counts(draw: Draw, rows: int = ROWS, width: int = WIDTH) -> Tree:
    table = _queried(draw, rows, width)
    return table | {name: draw.rng.poisson(2 ** table[name].clip(max=4)).astype(float) for name in ("x", "queries")}


def _solver_cases(build: "partial[Tree]") -> tuple[Case, ...]:
    """A rare class or a wide table can be separated, so it has a minimum only with a penalty."""
    return (
        *tabular(Case("table", build)),
        *tabular(Case("penalized", build, {"l2": 0.03}), only="offset feature_scales rare_class"),
        Case("wide", partial(build, **_WIDE), {"l2": 0.03}, "stress"),
        large(build, l2=0.001),
    )


logistic_regression = on_tables(
    logistic.logistic_regression,
    _solver_cases(partial(two_classes)),
    linear(BINARY_CANCER, l2=0.01),
    exact=("y",),
    invariants=optima.binary_cross_entropy,
    headline=True,
)
softmax_regression = on_tables(
    logistic.softmax_regression,
    (*_solver_cases(partial(classes)), Case("mnist", MNIST.training, {"l2": 0.01}, items=MNIST.rows, download=True)),
    linear(DIGITS, l2=0.001),
    exact=("y",),
    integers=("y",),
    invariants=optima.cross_entropy,
)
sgd_classifier = on_tables(
    stochastic.sgd_classifier,
    (
        # On tiny features the intercept alone would step exactly onto the margin.
        *tabular(Case("table", two_classes), plus="rare_class", without="offset feature_scales tiny"),
        Case("penalized", two_classes, {"l2": 0.1, "learning_rate": 0.05, "epochs": 2}),
        # Over so many steps, the rounding of a decay in float32 would add up until it flipped a margin.
        large(two_classes, epochs=1, l2=0.0),
    ),
    linear(BINARY_CANCER),
    exact=("y",),
    decides=True,
)
perceptron = on_tables(
    stochastic.perceptron,
    (
        *tabular(Case("table", two_classes), plus="rare_class", without="tiny"),
        Case("wide", partial(two_classes, **_WIDE), {"epochs": 2}),
        large(two_classes, epochs=2),
    ),
    linear(BINARY_CANCER),
    exact=("y",),
    decides=True,
)
lda = on_tables(
    discriminants.lda,
    (
        *tabular(Case("table", _queried), plus="rare_class"),
        Case("wide", partial(_queried, **_WIDE), tier="stress"),
        large(_queried),
    ),
    held_out(DIGITS),
    exact=("y",),
    integers=("y",),
)
qda = on_tables(
    discriminants.qda,
    (
        *tabular(Case("table", _queried), without="collinear constant"),
        *tabular(Case("shrunk", _queried, {"shrinkage": 0.2}), only="offset collinear constant rare_class"),
        large(_queried),
    ),
    held_out(DIGITS, shrinkage=0.02),
    exact=("y",),
    integers=("y",),
)
naive_bayes = on_tables(
    discriminants.naive_bayes,
    (
        *tabular(Case("gaussian", _queried), plus="rare_class"),
        Case("multinomial", _counts, {"kind": "multinomial", "smoothing": 0.5}),
        large(_queried),
    ),
    held_out(DIGITS, floor=0.05),
    exact=("y",),
    integers=("y",),
)
