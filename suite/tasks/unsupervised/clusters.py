"""Clustering."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import scipy

from refbench.adapters.trees import Tree
from refbench.reference.classical import clustering, mixtures
from refbench.reference.classical.neighbours import squared_distances
from refbench.suite import datasets
from refbench.suite.cases import Builder, Case, Draw
from refbench.suite.invariants.partitions import dense_clusters
from refbench.suite.judging import slices
from refbench.suite.margins import clearly_nearest, off_borders, stand_ins
from refbench.suite.precision import Precision
from refbench.suite.tables import drawn
from refbench.suite.tables.real import DIGITS, FEW_DIGITS, MNIST
from refbench.suite.tables.records import large, on_tables
from refbench.suite.tables.stress import tabular
from refbench.suite.task import Quality


def _blobs(draw: Draw, rows: int = 211, width: int = 7) -> Tree:
    """Blobs that overlap, so that every step changes the answer."""
    x = draw.normal(5, width)[draw.integers(5, rows + 43)] + draw.normal(rows + 43, width)
    return {"x": x[:rows], "centres": x[:5], "queries": x[rows:]}


def _stranded(draw: Draw) -> Tree:
    inputs = _blobs(draw)
    return inputs | {"centres": inputs["centres"] + 20 * (np.arange(5) == 2)[:, None]}


def _from_rows(name: str, count: int, build: Builder, draw: Draw, **sizes: int) -> Tree:
    """A table, and its first rows as a start."""
    x = build(draw, **sizes)["x"]
    return {"x": x, name: x[:count]}


def _seeded(build: Builder, count: int, draw: Draw) -> Tree:
    return _from_rows("centres", 1, build, draw) | {"draws": draw.rng.random(count - 1)}


def _colours(draw: Draw) -> Tree:
    return {"x": datasets.photo()[::5, ::5].reshape(-1, 3)}


def _clear_rows(inputs: Tree, options: Mapping[str, Any], precision: Precision) -> Tree:
    """Push away the rows that come near a border at any step. That moves the borders, so repeat until none does."""
    x, step = inputs["x"], partial(clustering.kmeans, relocate_empty=options["relocate_empty"])
    for _ in range(200):
        path = [step(x, inputs["centres"], steps=0, draws=inputs.get("draws"))["centres"]]
        for _ in range(options["steps"]):
            path.append(step(x, path[-1], steps=1)["centres"])
        before = x
        for centres in path:
            x = off_borders(x, centres, precision)
        if x is before:
            break
    else:
        raise ValueError("the rows of this case do not settle")
    if "queries" not in inputs:
        return inputs | {"x": x}
    queries = inputs["queries"]
    return inputs | {"x": x, "queries": queries[stand_ins(clearly_nearest(queries, path[-1], 1, precision))]}


_digits = partial(_from_rows, "centres", 10, DIGITS.features)
kmeans = on_tables(
    clustering.kmeans,
    (
        *tabular(Case("blobs", _blobs, {"steps": 3}), plus="negative_offset large", rows=(5003,)),
        Case("empty_cluster", _stranded, {"steps": 3}, "stress"),
        *tabular(Case("plus_plus", partial(_seeded, _blobs, 5), {"steps": 3}), only="offset"),
        Case("photo", partial(_seeded, _colours, 6), {"steps": 3}),
        Case("digits", _digits, {"steps": 5}, items=DIGITS.rows),
        large(_blobs, steps=5),
        Case("mnist", partial(_from_rows, "centres", 10, MNIST.features), {"steps": 5}, items=60000, download=True),
    ),
    Quality(
        "test inertia per digit",
        Case("digits", _digits, {"steps": 20}),
        lambda fitted: float(squared_distances(DIGITS.data.test_x, fitted["centres"]).min(1).mean()),
    ),
    axes={"draws": "draws"},
    slices=slices.rows,
    settle=_clear_rows,
    headline=True,
)


def _clustered(draw: Draw, rows: int = drawn.ROWS, width: int = drawn.WIDTH) -> Tree:
    table = drawn.classes(draw, rows, width, count=4, apart=3)
    return {"x": table["x"], "labels": table["y"]}


def _with_lone_row(draw: Draw) -> Tree:
    table = _clustered(draw)
    return table | {"labels": np.where(np.arange(drawn.ROWS) == 9, 3, table["labels"] % 3)}


silhouette = on_tables(
    clustering.silhouette,
    (
        *tabular(Case("clusters", _clustered), plus="rare_class"),
        Case("lone_row", _with_lone_row, tier="stress"),
        large(_clustered, 5000),
    ),
    Quality(
        "1 - silhouette of the classes of digits",
        Case("digits", lambda draw: {"x": FEW_DIGITS.data.x, "labels": FEW_DIGITS.data.y}, items=FEW_DIGITS.rows),
        lambda fitted: 1 - fitted["score"],
    ),
    exact=("labels",),
    integers=("labels",),
)


def _spiral(draw: Draw) -> Tree:
    """One long chain in no order, which takes many rounds to join up."""
    turn = np.sqrt(draw.rng.permutation(np.linspace(1, 200, 401)))
    return {"x": np.column_stack([turn * np.cos(turn), turn * np.sin(turn)]) + draw.normal(401, 2) / 50}


def _on_a_grid(draw: Draw) -> Tree:
    return {"x": draw.rng.permutation(np.indices((15, 15)).reshape(2, -1).T)[: drawn.ROWS].astype(float)}


def _impurity(fitted: Tree) -> float:
    """The share of digits that are noise, or are not of their cluster's commonest class."""
    groups = (DIGITS.data.y[fitted["labels"] == label] for label in np.unique(fitted["labels"]) if label >= 0)
    return float(1 - sum(np.bincount(group).max() for group in groups) / DIGITS.rows)


_islands = partial(drawn.blobs, width=3, count=4, apart=5)
dbscan = on_tables(
    clustering.dbscan,
    (
        *tabular(Case("islands", _islands, {"radius": 0.9}), without="tiny feature_scales", exact_offset=True),
        # Beyond 15 features scikit-learn searches by brute force.
        *tabular(
            Case("many_features", partial(_islands, width=17, apart=9), {"radius": 4.0}),
            only="offset",
            exact_offset=True,
        ),
        Case("at_the_radius", _on_a_grid, {"radius": 1.0, "min_points": 4}, exact=("x",)),
        Case("spiral", _spiral, {"radius": 1.0, "min_points": 3}),
        large(partial(_islands, apart=9), 5000, radius=3.2),
    ),
    Quality(
        "share of digits that are noise or in another class's cluster",
        # Squared distances are multiples of 1/256, and this radius lies between two of them.
        Case("digits", DIGITS.features, {"radius": 460.5**0.5 / 16}, items=DIGITS.rows),
        _impurity,
    ),
    invariants=dense_clusters,
    decides=True,
)

_overlapping = partial(_from_rows, "means", 3, partial(drawn.blobs, rows=211, width=4))


def _with_noise(draw: Draw) -> Tree:
    return _overlapping(draw) | {"picks": draw.integers(3, 43), "noise": draw.normal(43, 4)}


def _test_surprise(fitted: Tree) -> float:
    model = (fitted[name].astype(float) for name in ("weights", "means", "covariances"))
    return float(-scipy.special.logsumexp(mixtures.log_joint(DIGITS.data.test_x, *model), axis=0).mean())


gaussian_mixture = on_tables(
    mixtures.gaussian_mixture,
    (
        *tabular(Case("full", _overlapping, {"steps": 4}), without="tiny collinear constant"),
        *tabular(
            Case("diagonal", _overlapping, {"steps": 4, "diagonal": True, "floor": 0.01}),
            only="offset feature_scales collinear constant",
        ),
        Case("sampling", _with_noise, {"steps": 2}),
        large(partial(_from_rows, "means", 5, partial(drawn.blobs, count=5))),
        Case(
            "mnist",
            partial(_from_rows, "means", 10, MNIST.features),
            {"steps": 3, "diagonal": True, "floor": 0.05},
            items=MNIST.rows,
            download=True,
        ),
    ),
    Quality(
        "test negative log likelihood per digit",
        Case("digits", partial(_from_rows, "means", 10, DIGITS.features), {"steps": 3, "floor": 0.01}, items=1437),
        _test_surprise,
    ),
    axes={"picks": "samples", "noise": "samples features"},
    integers=("picks",),
)
