"""Resampling. A fold or a sample is a weighting of the rows, so all their models are fitted in one batch."""

from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.portable import _folds, _ridge
from refbench.adapters.portable._arrays import centred, numbered
from refbench.adapters.trees import Tree


def cross_validation(xp: Any, x: Tensor, y: Tensor, *, folds: int, scheme: str, alpha: float, classes: int = 0) -> Tree:
    names, y = numbered(xp, y, classes) if classes else (None, y)
    fold = _folds.stratified(xp, y, folds, classes) if scheme == "stratified" else _folds.consecutive(xp, y, folds)
    weights = _folds.outside(xp, fold, folds, x)[-1 if scheme == "hold_out" else 0 :]
    targets = _ridge.signs(xp, y, classes, x) if classes else y[:, None]
    scores = xp.sum(_ridge.scores(xp, x, targets, weights, x, alpha) * (1 - weights)[:, :, None], axis=0)
    if classes:
        predictions = xp.argmax(scores, axis=1)
        errors = _mean(xp, xp.astype(predictions != y, x.dtype), 1 - weights)
        predictions = xp.take_rows(names, predictions)
    else:
        predictions = scores[:, 0]
        errors = _rms(xp, predictions - y, 1 - weights)
    return {"errors": errors, "predictions": predictions[-(x.shape[0] // folds) if scheme == "hold_out" else 0 :]}


def grid_search(xp: Any, x: Tensor, y: Tensor, alphas: Tensor, *, folds: int) -> Tree:
    # One fold more than there are: no row is in it, so its models are the refitted ones.
    (x, mean), weights = centred(xp, x), _folds.outside(xp, _folds.consecutive(xp, y, folds), folds + 1, x)
    coef, intercept = _ridge.fit(xp, x, (y - y[0])[:, None], weights, alphas[:, None, None, None])
    misses = xp.inner(coef[:, :-1, :, 0], x) + intercept[:, :-1, 0] - (y - y[0])
    errors = xp.mean(_rms(xp, misses, 1 - weights[:-1]), axis=1)
    best = xp.argmax(-errors, axis=0)
    coef, intercept = xp.take_rows(coef[:, -1, :, 0], best), xp.take_rows(intercept[:, -1, 0, 0], best)
    return {"errors": errors, "best": best, "coef": coef, "intercept": intercept - xp.sum(mean * coef) + y[0]}


def learning_curve(xp: Any, x: Tensor, y: Tensor, *, sizes: tuple[int, ...], folds: int, alpha: float) -> Tree:
    outside, y = _folds.outside(xp, _folds.consecutive(xp, y, folds), folds, x), y - y[0]
    counted = xp.cumsum(xp.astype(outside, xp.index), axis=1)
    training, validation = [], []
    for size in sizes:
        # The first rows outside a fold all lie before this one.
        seen, end = outside * xp.astype(counted <= size, x.dtype), size + x.shape[0] // folds + 1
        misses = _ridge.scores(xp, x[:end], y[:end, None], seen[:, :end], x, alpha)[:, :, 0] - y
        training.append(_rms(xp, misses, seen))
        validation.append(_rms(xp, misses, 1 - outside))
    return {"training": xp.stack(training, axis=0), "validation": xp.stack(validation, axis=0)}


def bias_variance(
    xp: Any, x: Tensor, y: Tensor, queries: Tensor, targets: Tensor, samples: Tensor, *, alpha: float
) -> Tree:
    models, rows = samples.shape[0], x.shape[0]
    cells = xp.reshape(samples + rows * xp.indices(models, samples)[:, None], (-1,))
    weights = xp.reshape(xp.segment_sum(xp.astype(xp.ones_like(cells), x.dtype), cells, models * rows), (models, rows))
    misses = _ridge.scores(xp, x, (y - y[0])[:, None], weights, queries, alpha)[:, :, 0] - (targets - y[0])
    typical = xp.mean(misses, axis=0)
    bias, variance = xp.mean(typical**2), xp.mean((misses - typical) ** 2)
    return {"error": bias + variance, "bias": bias, "variance": variance}


def _mean(xp: Any, values: Tensor, weights: Tensor) -> Tensor:
    return xp.sum(values * weights, axis=-1) / xp.sum(weights, axis=-1)


def _rms(xp: Any, misses: Tensor, weights: Tensor) -> Tensor:
    return xp.sqrt(_mean(xp, misses * misses, weights))
