"""Trees in sequence."""

from collections.abc import Callable
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Scanned, State
from refbench.adapters.portable._arrays import or_one
from refbench.adapters.portable._growing import evaluate, grow, leaf_values
from refbench.adapters.portable._splitting import Binned, Rules, Sorted
from refbench.adapters.trees import Tree


def adaboost(
    xp: Any, x: Tensor, y: Tensor, queries: Tensor, *, trees: int, depth: int, learning_rate: float, classes: int
) -> Tree:
    search, members = Sorted(xp, x), xp.one_hot(y, classes, x.dtype)

    def one(weights: Tensor, _: Tensor) -> Scanned:
        feature, threshold, leaves = grow(xp, search, members, weights, Rules(depth, 1))
        value = leaf_values(xp, leaves, feature.shape[0], members, weights)
        wrong = xp.astype(xp.take_rows(xp.argmax(value, axis=1), leaves) != y, x.dtype)
        missed = xp.maximum(xp.sum(weights * wrong), xp.eps(x) * xp.sum(weights))
        say = learning_rate * xp.log((classes - 1) * xp.sum(weights * (1 - wrong)) / missed)
        weights = weights * xp.exp(say * wrong)
        return (weights / xp.mean(weights),), (feature, threshold, value, say)

    feature, threshold, value, say = xp.scan(one, (xp.ones_like(x[:, 0]),), (xp.indices(trees, x),))[1]
    ballots = xp.one_hot(xp.argmax(value, axis=2), classes, x.dtype) * (say / xp.sum(say))[:, None, None]
    predictions = xp.sum(evaluate(xp, feature, threshold, ballots, queries), axis=0)
    return {"feature": feature, "threshold": threshold, "value": value, "say": say, "predictions": predictions}


def gradient_boosting(
    xp: Any, x: Tensor, y: Tensor, queries: Tensor, *, trees: int, depth: int, min_leaf: int, learning_rate: float
) -> Tree:
    search = Sorted(xp, x)

    def split(residuals: Tensor, curvatures: Tensor) -> State:
        return grow(xp, search, residuals[:, None], xp.ones_like(residuals), Rules(depth, min_leaf))

    return _boost(xp, y, queries, split, trees, learning_rate, 0)


def histogram_boosting(
    xp: Any,
    x: Tensor,
    y: Tensor,
    queries: Tensor,
    *,
    trees: int,
    depth: int,
    min_weight: float,
    learning_rate: float,
    l2: float,
) -> Tree:
    search = Binned(xp, x)

    def split(residuals: Tensor, curvatures: Tensor) -> State:
        steps = (residuals / or_one(xp, curvatures))[:, None]
        return grow(xp, search, steps, curvatures, Rules(depth, min_weight, l2=l2))

    return _boost(xp, y, queries, split, trees, learning_rate, l2)


def _boost(
    xp: Any, y: Tensor, queries: Tensor, split: Callable[[Tensor, Tensor], State], trees: int, rate: float, l2: float
) -> Tree:
    regression, y = xp.is_floating(y), xp.astype(y, queries.dtype)
    if regression:  # the scores count from the first target, so that an offset costs no digits
        origin, y = y[0], y - y[0]
        start = xp.mean(y)
    else:
        origin, start = 0, xp.log(xp.sum(y) / xp.sum(1 - y))

    def one(scores: Tensor, _: Tensor) -> Scanned:
        fitted = scores if regression else xp.sigmoid(scores)
        residuals, curvatures = y - fitted, xp.ones_like(y) if regression else fitted * xp.sigmoid(-scores)
        feature, threshold, leaves = split(residuals, curvatures)
        totals = xp.segment_sum(xp.stack([residuals, curvatures], axis=1), leaves, feature.shape[0])
        value = rate * totals[:, :1] / or_one(xp, totals[:, 1:] + l2)
        return (scores + xp.take_rows(value[:, 0], leaves),), (feature, threshold, value)

    feature, threshold, value = xp.scan(one, (xp.zeros_like(y) + start,), (xp.indices(trees, y),))[1]
    predictions = xp.sum(evaluate(xp, feature, threshold, value, queries), axis=0)[:, 0] + start + origin
    return {"feature": feature, "threshold": threshold, "value": value, "predictions": predictions}
