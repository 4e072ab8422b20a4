"""Scores of predictions."""

from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.portable._arrays import centred, or_one
from refbench.adapters.trees import Tree


def classification_metrics(xp: Any, labels: Tensor, predictions: Tensor) -> Tree:
    classes = predictions.shape[1]
    cells = labels * classes + xp.argmax(predictions, axis=1)
    confusion = xp.reshape(xp.segment_sum(xp.ones_like(cells), cells, classes**2), (classes, classes))
    counts = xp.astype(confusion, predictions.dtype)
    hits, claimed, actual = xp.diagonal(counts), xp.sum(counts, axis=0), xp.sum(counts, axis=1)
    return {
        "confusion": confusion,
        "precision": hits / or_one(xp, claimed),
        "recall": hits / or_one(xp, actual),
        "f1": 2 * hits / or_one(xp, claimed + actual),
        "accuracy": xp.sum(hits) / labels.shape[0],
    }


def regression_metrics(xp: Any, targets: Tensor, predictions: Tensor) -> Tree:
    misses, deviations = predictions - targets, centred(xp, targets)[0]
    squared, variance = xp.mean(misses * misses), xp.mean(deviations * deviations)
    r2 = 1 - xp.where(variance > 0, squared / variance, xp.sign(squared))
    return {"rmse": xp.sqrt(squared), "mae": xp.mean(xp.abs(misses)), "r2": r2}
