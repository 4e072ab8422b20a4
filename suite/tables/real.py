"""The bundled data sets as tables, and the scores of predictions for their held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.classical.neighbours import nearest
from refbench.suite import datasets
from refbench.suite.cases import Draw


@dataclass(frozen=True)
class Table:
    """Its methods that take a draw are builders of cases."""

    name: str
    rows: int
    """For training."""
    load: Callable[[], datasets.Split]

    @cached_property
    def data(self) -> datasets.Split:
        return self.load()

    def features(self, draw: Draw) -> Tree:
        return {"x": self.data.x}

    def training(self, draw: Draw) -> Tree:
        return {"x": self.data.x, "y": self.data.y}

    def with_queries(self, draw: Draw) -> Tree:
        return self.training(draw) | {"queries": self.data.test_x}

    def in_float32(self, draw: Draw) -> Tree:
        """For trees. Rounded measurements lie exactly on thresholds, where a library's own rounding would decide."""
        return self.with_queries(draw) | {
            name: x.astype(np.float32).astype(float) for name, x in (("x", self.data.x), ("queries", self.data.test_x))
        }

    def jittered(self, draw: Draw) -> Tree:
        """With a little noise, since whole-numbered pixels put many rows at exactly the same distance."""
        return {"x": self.data.x + draw.normal(*self.data.x.shape) / 100}

    def linear(self, fitted: Tree) -> Array:
        return self.data.test_x @ fitted["coef"] + fitted["intercept"]

    @property
    def metric(self) -> str:
        return f"test {'RMSE' if self.name == 'diabetes' else 'error rate'} on {self.name.replace('_', ' ')}"

    def error(self, predictions: Array) -> float:
        """Of quantities, classes, scores for each class, or one score that is positive for the second class."""
        if self.name == "diabetes":
            return float(np.sqrt(np.mean(np.square(predictions - self.data.test_y))))
        if not np.isfinite(predictions).all():
            return np.nan
        if predictions.dtype.kind == "f":
            predictions = predictions.argmax(1) if predictions.ndim > 1 else predictions > 0
        return float(np.mean(predictions != self.data.test_y))

    def neighbour_error(self, embedding: Array) -> float:
        """The share of training rows whose nearest other row, once embedded, is of another class."""
        pairs = nearest(embedding, embedding, 2)
        return float(np.mean(self.data.y[pairs[:, 0]] != self.data.y[pairs[:, 1]]))


def _first(data: datasets.Split, rows: int) -> datasets.Split:
    return replace(data, x=data.x[:rows], y=data.y[:rows])


def _float_classes(data: datasets.Split) -> datasets.Split:
    return replace(data, y=data.y.astype(float))


DIGITS = Table("digits", 1437, lambda: datasets.digits().flat)
FEW_DIGITS = Table("digits", 400, lambda: _first(datasets.digits().flat, 400))
MNIST = Table("mnist", 60000, lambda: datasets.mnist().flat)
DIABETES = Table("diabetes", 353, lambda: datasets.diabetes().standardized)
RAW_DIABETES = Table("diabetes", 353, datasets.diabetes)
CANCER = Table("breast_cancer", 455, lambda: datasets.breast_cancer().standardized)
WINE = Table("wine", 142, lambda: datasets.wine().standardized)
BINARY_CANCER = Table("breast_cancer", 455, lambda: _float_classes(CANCER.data))
