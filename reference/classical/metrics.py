"""Scores of predictions."""

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import centre, encode, nonzero
from refbench.reference.shapes import require_ids


def classification_metrics(labels: Array, predictions: Array) -> Named:
    """The `confusion` matrix (true, predicted), each class's `precision`, `recall` and `f1`, and the `accuracy`.

    `predictions` are scores (rows, classes), of which the first largest counts, or else classes. 0/0 counts as 0.
    """
    encode(labels, "labels")
    if predictions.ndim > 2:
        raise ValueError(f"predictions must be classes or scores (rows, classes), but have shape {predictions.shape}")
    if predictions.ndim == 2:
        require_ids("labels", labels.astype(int), predictions.shape[1])
        classes, dtype, predictions = np.arange(predictions.shape[1]), predictions.dtype, predictions.argmax(1)
    elif (predictions != predictions // 1).any():
        raise ValueError("predictions must be classes, or a score for each class")
    else:
        classes, dtype = np.union1d(labels, predictions), np.float64
    cells = np.searchsorted(classes, labels) * len(classes) + np.searchsorted(classes, predictions)
    confusion = np.bincount(cells, minlength=len(classes) ** 2).reshape(len(classes), -1)
    hits, claimed, actual = (part.astype(dtype) for part in (confusion.diagonal(), confusion.sum(0), confusion.sum(1)))
    return {
        "confusion": confusion,
        "precision": hits / nonzero(claimed),
        "recall": hits / nonzero(actual),
        "f1": 2 * hits / nonzero(claimed + actual),
        "accuracy": hits.sum() / len(labels),
    }


def regression_metrics(targets: Array, predictions: Array) -> Named:
    """`rmse`, `mae`, and `r2` = 1 - squared error/variance of the targets.

    If the targets are all equal, `r2` is 1 for a perfect prediction and otherwise 0.
    """
    misses = predictions - targets
    squared, variance = np.mean(misses**2), np.mean(centre(targets)[0] ** 2)
    r2 = 1 - squared / variance if variance else targets.dtype.type(squared == 0)
    return {"rmse": np.sqrt(squared), "mae": np.abs(misses).mean(), "r2": r2}
