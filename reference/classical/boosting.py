"""Trees in sequence, each fitted to what the others got wrong. They are laid out as `decision_tree` returns them."""

from collections.abc import Callable

import numpy as np
import scipy

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.growing import Rules, ensemble, grow, leaves, member, predict
from refbench.reference.classical.tables import (
    encode,
    is_classes,
    is_positive,
    nonzero,
    require_count,
    require_positive,
)
from refbench.reference.shapes import require_ids

BINS = 255


def adaboost(
    x: Array,
    y: Array,
    queries: Array,
    *,
    trees: int = 50,
    depth: int = 1,
    learning_rate: float = 1.0,
    follow: Named | None = None,
) -> Named:
    """SAMME: a tree's say is learning_rate·log((classes - 1)·(1 - error)/error), and the rows that it got wrong weigh
    exp(say) times more for the next.

    Returns the trees, each one's `say`, and as `predictions` each class's share of the say for each query.
    """
    require_count("trees", trees)
    require_positive(learning_rate=learning_rate)
    members, weights, eps = encode(y)[1].astype(x.dtype), np.ones_like(x[:, 0]), np.finfo(x.dtype).eps
    one_hot, grown = np.eye(members.shape[1], dtype=x.dtype), []
    votes = np.zeros((len(queries), len(one_hot)), x.dtype)
    for t in range(trees):
        tree = grow(x, members, weights, Rules(depth, 1), follow=member(follow, t))
        wrong = predict(tree, x).argmax(1) != members.argmax(1)
        error = max(weights[wrong].sum() / weights.sum(), eps)
        say = learning_rate * np.log((len(one_hot) - 1) * (1 - error) / error)
        votes += say * one_hot[predict(tree, queries).argmax(1)]
        weights = weights * np.exp(say * wrong)
        weights /= weights.mean()
        grown.append(tree | {"say": say})
    return ensemble(grown) | {"predictions": votes / nonzero(votes.sum(1, keepdims=True))}


def gradient_boosting(
    x: Array,
    y: Array,
    queries: Array,
    *,
    trees: int = 100,
    depth: int = 3,
    min_leaf: int = 1,
    learning_rate: float = 0.1,
    follow: Named | None = None,
) -> Named:
    """Friedman's boosting from the best constant: each tree is fitted to the residuals, and its leaves take
    `learning_rate` times a Newton step. The loss is squared error, or for two integer classes the cross-entropy.

    Returns the trees, and the queries' `predictions`, which for classes are log odds.
    """

    def fit(residuals: Array, curvatures: Array, given: Named | None) -> Named:
        tree = grow(x, residuals[:, None], np.ones_like(residuals), Rules(depth, min_leaf), follow=given)
        reached = leaves(tree, x)
        pull, resistance = (np.bincount(reached, part, len(tree["value"])) for part in (residuals, curvatures))
        return tree | {"value": (pull / nonzero(resistance))[:, None].astype(x.dtype)}

    return _boost(x, y, queries, fit, trees, learning_rate, follow)


def histogram_boosting(
    x: Array,
    y: Array,
    queries: Array,
    *,
    trees: int = 100,
    depth: int = 6,
    min_weight: float = 1.0,
    learning_rate: float = 0.1,
    l2: float = 1.0,
    follow: Named | None = None,
) -> Named:
    """Second-order boosting on features that are bin numbers from 0 to 254. A leaf with the summed gradient G and
    curvature H is worth G²/(H + l2), takes the step -learning_rate·G/(H + l2), and needs H of at least `min_weight`.

    The loss, the start and the results are as in `gradient_boosting`.
    """
    if (x != x // 1).any():
        raise ValueError(f"x must hold bin numbers, which are whole numbers from 0 to {BINS - 1}")
    require_ids("x", x.astype(int), BINS)

    def fit(residuals: Array, curvatures: Array, given: Named | None) -> Named:
        steps = (residuals / nonzero(curvatures))[:, None]
        return grow(x, steps, curvatures, Rules(depth, min_weight, l2=l2), follow=given)

    return _boost(x, y, queries, fit, trees, learning_rate, follow)


def _boost(
    x: Array, y: Array, queries: Array, fit: Callable[..., Named], trees: int, rate: float, follow: Named | None
) -> Named:
    require_count("trees", trees)
    require_positive(learning_rate=rate)
    targets = is_positive(y).astype(x.dtype) if is_classes(y) else y
    start = scipy.special.logit(targets.mean()) if is_classes(y) else y.mean()
    scores, predictions, grown = np.full(len(x), start), np.full(len(queries), start), []
    for t in range(trees):
        means = scipy.special.expit(scores) if is_classes(y) else scores
        tree = fit(targets - means, means * (1 - means) if is_classes(y) else np.ones_like(y), member(follow, t))
        tree["value"] *= rate
        scores, predictions = scores + predict(tree, x)[:, 0], predictions + predict(tree, queries)[:, 0]
        grown.append(tree)
    return ensemble(grown) | {"predictions": predictions}
