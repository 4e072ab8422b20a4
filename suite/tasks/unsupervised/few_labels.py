"""Learning from a few labels, chosen well."""

from functools import partial

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.classical import clustering, combining
from refbench.suite.cases import Case, Draw
from refbench.suite.tables.drawn import QUERIES, ROWS, WIDTH, classes
from refbench.suite.tables.real import DIGITS, FEW_DIGITS
from refbench.suite.tables.records import large, on_tables
from refbench.suite.tables.stress import tabular
from refbench.suite.task import Quality


def _with_centres(draw: Draw, rows: int = ROWS, width: int = WIDTH) -> Tree:
    table = classes(draw, rows, width, apart=3)
    return table | {"centres": table["x"][:6]}


def _digits(draw: Draw) -> Tree:
    x = FEW_DIGITS.jittered(draw)["x"]
    return {"x": x, "y": FEW_DIGITS.data.y, "centres": x[:20]}


def _wrong_labels(fitted: Tree) -> float:
    return float(np.mean((fitted["labels"] != FEW_DIGITS.data.y)[fitted["labels"] >= 0]))


label_propagation = on_tables(
    clustering.label_propagation,
    (
        *tabular(Case("table", _with_centres, {"steps": 3}), without="duplicate_rows feature_scales"),
        large(_with_centres, 5000, steps=3),
    ),
    Quality(
        "error rate of labels spread from 20 digits",
        Case("digits", _digits, {"steps": 5, "percentile": 75}, items=FEW_DIGITS.rows),
        _wrong_labels,
    ),
    exact=("y",),
    integers=("y",),
    decides=True,
)

_queried = partial(classes, queries=QUERIES, apart=2)
active_learning = on_tables(
    combining.active_learning,
    (*tabular(Case("table", _queried), only="offset transposed collinear constant rare_class"), large(_queried)),
    Quality(
        "test error rate on digits from 100 labels",
        Case(
            "digits", DIGITS.with_queries, {"labelled": 50, "batch": 25, "rounds": 2, "alpha": 3.0}, items=DIGITS.rows
        ),
        lambda fitted: DIGITS.error(fitted["scores"]),
    ),
    exact=("y",),
    integers=("y",),
    decides=True,
)
