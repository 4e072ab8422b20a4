"""Linear components."""

from functools import partial

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.classical import components
from refbench.suite import datasets
from refbench.suite.cases import Builder, Case, Draw
from refbench.suite.invariants import spectra
from refbench.suite.tables.drawn import ROWS, WIDTH, points
from refbench.suite.tables.real import DIGITS, FEW_DIGITS, MNIST
from refbench.suite.tables.records import large, on_tables
from refbench.suite.tables.stress import tabular
from refbench.suite.task import Quality


def _decaying(draw: Draw, rate: float) -> Tree:
    """Too large for scikit-learn's exact solver, and too wide for its covariance solver, so it picks the random one."""
    return {"x": draw.normal(601, 67) * np.maximum(rate ** np.arange(67), 1e-3) @ np.linalg.qr(draw.normal(67, 67))[0]}


def _test_error(fitted: Tree) -> float:
    x = DIGITS.data.test_x - DIGITS.data.x.mean(0)
    return float(np.sqrt(np.mean(np.square(x @ fitted["axes"].T @ fitted["axes"] - x))))


pca = on_tables(
    components.pca,
    (
        *tabular(Case("table", points), rows=(37,)),
        Case("wide", partial(points, rows=23, width=41), {"components": 5}),
        Case("fast_decay", partial(_decaying, rate=0.6), {"components": 4}, "stress"),
        Case("slow_decay", partial(_decaying, rate=0.99), {"components": 4}, "stress"),
        large(points, components=5),
        Case("mnist", MNIST.features, {"components": 50}, items=MNIST.rows, download=True),
    ),
    Quality(
        "test RMSE of digits from 16 components",
        Case("digits", DIGITS.features, {"components": 16}, items=DIGITS.rows),
        _test_error,
    ),
    invariants=spectra.principal_axes,
    headline=True,
)


def _mixed(draw: Draw, rows: int = 503, width: int = WIDTH) -> Tree:
    """Three sources that are far from Gaussian, heard at several strengths through a little noise."""
    time = np.arange(rows)
    sources = np.column_stack([np.sin(time / 7), np.sign(np.sin(time / 11 + 1)), draw.rng.laplace(size=rows)])
    left, right = (np.linalg.qr(draw.normal(size, 3))[0] for size in (3, width))
    return {"x": sources @ (left * (4, 2, 1)) @ right.T + draw.normal(rows, width) / 20, "start": draw.normal(3, 3)}


def _pictures() -> np.ndarray:
    """Three parts of a photo, as columns of brightness."""
    grey = datasets.photo().mean(2)
    return np.column_stack(
        [grey[top : top + 60, left : left + 60].ravel() for top, left in ((90, 130), (260, 90), (280, 500))]
    )


def _mixed_pictures(draw: Draw) -> Tree:
    return {"x": _pictures() @ [[1, 0.5, 1.5], [1, 2, 1], [1, 1, 2]], "start": draw.normal(3, 3)}


def _separation_error(fitted: Tree) -> float:
    return float(1 - np.abs(np.corrcoef(_pictures().T, fitted["sources"].T)[:3, 3:]).max(1).mean())


ica = on_tables(
    components.ica,
    (
        *tabular(Case("signals", _mixed), without="feature_scales"),
        Case("two_steps", _mixed, {"steps": 2}),
        large(_mixed),
    ),
    Quality(
        "1 - correlation with three mixed parts of a photo",
        Case("photo", _mixed_pictures, {"steps": 30}, items=3600),
        _separation_error,
    ),
    axes={"start": "components components"},
)


def _parts(draw: Draw, rows: int = ROWS, width: int = 19) -> Tree:
    return {
        "x": draw.rng.gamma(0.5, size=(rows, 4)) @ draw.rng.gamma(0.5, size=(4, width)) + draw.rng.random((rows, width))
    }


def _with_factors(build: Builder, draw: Draw, count: int = 4, **sizes: int) -> Tree:
    x = build(draw, **sizes)["x"]
    scale = 2 * np.sqrt(x.mean() / count)
    return {"x": x, "w": scale * draw.rng.random((len(x), count)), "h": scale * draw.rng.random((count, x.shape[1]))}


nmf = on_tables(
    components.nmf,
    (
        *tabular(Case("parts", partial(_with_factors, _parts)), plus="zeros", without="offset tiny"),
        large(partial(_with_factors, _parts)),
        Case("mnist", partial(_with_factors, MNIST.features, count=16), {"steps": 10}, items=MNIST.rows, download=True),
    ),
    Quality(
        "RMSE of digits from 10 parts",
        Case("digits", partial(_with_factors, DIGITS.features, count=10), {"steps": 30}, items=DIGITS.rows),
        lambda fitted: float(np.sqrt(np.mean(np.square(fitted["w"] @ fitted["h"] - DIGITS.data.x)))),
    ),
    axes={"w": "rows components", "h": "components features"},
)


def _documents(draw: Draw, rows: int = 53, width: int = 31) -> Tree:
    words = draw.rng.dirichlet(np.full(4, 0.3), rows) @ draw.rng.dirichlet(np.full(width, 0.2), 4)
    return {"x": draw.rng.multinomial(draw.rng.integers(20, 100, rows), words).astype(float)}


def _with_topics(build: Builder, draw: Draw, count: int = 4, **sizes: int) -> Tree:
    x = build(draw, **sizes)["x"]
    return {"x": x, "topics": draw.rng.gamma(10, 0.1, (count, x.shape[1]))}


def _ink(draw: Draw) -> Tree:
    """A digit as a document, whose words are the places of its ink."""
    return {"x": 16 * FEW_DIGITS.data.x}


def _surprise(fitted: Tree) -> float:
    words = fitted["mixtures"] @ (fitted["topics"] / fitted["topics"].sum(1, keepdims=True))
    return float(-np.average(np.log(words), weights=FEW_DIGITS.data.x))


_SHORT = {"steps": 4, "inner_steps": 10}
topic_model = on_tables(
    components.topic_model,
    (
        *tabular(
            Case("documents", partial(_with_topics, _documents), _SHORT), only="transposed zeros large duplicate_rows"
        ),
        large(partial(_with_topics, _documents), 5000, **_SHORT),
    ),
    Quality(
        "negative log likelihood per unit of ink in digits",
        Case("digits", partial(_with_topics, _ink, count=10), _SHORT, items=FEW_DIGITS.rows),
        _surprise,
    ),
    axes={"topics": "topics features"},
)
