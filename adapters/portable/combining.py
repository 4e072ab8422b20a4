"""Models made of other models. All the members of one kind are fitted in one batch."""

import math
from itertools import combinations
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Scanned, State
from refbench.adapters.portable import _folds, _ridge, discriminants, regression
from refbench.adapters.portable._arrays import numbered
from refbench.adapters.portable._growing import evaluate, grow, leaf_values
from refbench.adapters.portable._splitting import Rules, Sorted
from refbench.adapters.trees import Tree


def multiclass(xp: Any, x: Tensor, y: Tensor, queries: Tensor, *, strategy: str, alpha: float, classes: int) -> Tensor:
    if strategy == "rest":
        return _ridge.scores(xp, x, _ridge.signs(xp, y, classes, x), xp.ones_like(x[None, :, 0]), queries, alpha)[0]
    every = xp.one_hot(xp.indices(classes, y), classes, x.dtype)
    sides = xp.stack([every[high] - every[low] for low, high in combinations(range(classes), 2)], axis=1)
    signs = xp.matrix_transpose(xp.take_rows(sides, y))
    scores = xp.matrix_transpose(_ridge.scores(xp, x, signs[:, :, None], xp.abs(signs), queries, alpha)[:, :, 0])
    wins = (xp.inner(2 * xp.astype(scores > 0, x.dtype) - 1, sides) + (classes - 1)) / 2
    favour = xp.inner(scores, sides)
    return wins + favour / (3 * xp.abs(favour) + 3)


def voting(xp: Any, x: Tensor, y: Tensor, queries: Tensor, *, soft: bool, classes: int) -> Tensor:
    names, y = numbered(xp, y, classes)
    opinions = (
        discriminants.lda(xp, x, y, queries, classes=classes),
        discriminants.qda(xp, x, y, queries, shrinkage=0, classes=classes),
        discriminants.naive_bayes(xp, x, y, queries, kind="gaussian", smoothing=0, floor=1e-9, classes=classes),
    )
    if soft:
        return sum(opinions) / 3
    a, b, c = (xp.argmax(opinion, axis=1) for opinion in opinions)
    return xp.take_rows(names, xp.where((a == b) | (a == c), a, xp.where(b == c, b, xp.minimum(a, xp.minimum(b, c)))))


def stacking(
    xp: Any, x: Tensor, y: Tensor, queries: Tensor, *, folds: int, alpha: float, depth: int, min_leaf: int
) -> Tree:
    # One fold more than there are: no row is in it, so its models see them all.
    weights, rows = _folds.outside(xp, _folds.consecutive(xp, y, folds), folds + 1, x), x.shape[0]
    both, targets, search = xp.concat([x, queries], axis=0), (y - y[0])[:, None], Sorted(xp, x)

    def tree(weights: Tensor) -> Scanned:
        feature, threshold, leaves = grow(xp, search, targets, weights, Rules(depth, min_leaf))
        return (), (feature, threshold, leaf_values(xp, leaves, feature.shape[0], targets, weights))

    feature, threshold, value = xp.scan(tree, (), (weights,))[1]
    guesses = xp.concat(
        [_ridge.scores(xp, x, targets, weights, both, alpha), evaluate(xp, feature, threshold, value, both)], axis=2
    )
    blend = regression.ridge(xp, xp.sum(guesses[:, :rows] * (1 - weights)[:, :, None], axis=0), targets[:, 0], l2=0)
    coef, intercept = blend["coef"], blend["intercept"]
    predictions = xp.matmul(guesses[-1, rows:], coef) + intercept + y[0]
    return {"coef": coef, "intercept": intercept + y[0] * (1 - xp.sum(coef)), "predictions": predictions}


def active_learning(
    xp: Any,
    x: Tensor,
    y: Tensor,
    queries: Tensor,
    *,
    labelled: int,
    rounds: int,
    batch: int,
    alpha: float,
    classes: int,
) -> Tree:
    signs, rows = _ridge.signs(xp, y, classes, x), xp.indices(x.shape[0], y)
    places = xp.indices(labelled + rounds * batch, y)
    turns = xp.maximum((places - labelled) // batch + 1, 0)  # in which each place of the list of known rows is filled

    def scores(known: Tensor, turn: Tensor, of: Tensor) -> Tensor:
        weights = xp.astype(turns < turn, x.dtype)[None]
        return _ridge.scores(xp, xp.take_rows(x, known), xp.take_rows(signs, known), weights, of, alpha)[0]

    def ask(known: Tensor, asked: Tensor, turn: Tensor) -> State:
        all_scores = scores(known, turn, x)
        first = xp.one_hot(xp.argmax(all_scores, axis=1), classes, x.dtype) > 0
        doubt = xp.max(xp.where(first, -math.inf, all_scores), axis=1) - xp.max(all_scores, axis=1)
        picked = xp.top_indices(xp.where(asked < 0, doubt, -math.inf), batch)
        known = xp.where(turns == turn, xp.take_rows(picked, (places - labelled) % batch), known)
        return known, xp.where(xp.any(rows == picked[:, None], axis=0), turn, asked), turn + 1

    known, asked, turn = xp.repeat(rounds, ask, (places, xp.astype(rows < labelled, xp.index) - 1, rows[1]))
    return {"asked": asked, "scores": scores(known, turn, queries)}
