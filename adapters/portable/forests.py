"""Decision trees, alone and averaged."""

from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Scanned, State
from refbench.adapters.portable._arrays import blockwise, or_one
from refbench.adapters.portable._growing import evaluate, grow, leaf_values
from refbench.adapters.portable._splitting import Rules, Sorted
from refbench.adapters.trees import Tree


def decision_tree(
    xp: Any,
    x: Tensor,
    y: Tensor,
    queries: Tensor,
    *,
    depth: int | None,
    min_leaf: int,
    criterion: str,
    classes: int = 0,
) -> Tree:
    targets, weights = _targets(xp, x, y, classes), xp.ones_like(x[:, 0])
    feature, threshold, leaves = grow(
        xp, Sorted(xp, x), targets, weights, Rules(depth, min_leaf, criterion == "entropy")
    )
    value = leaf_values(xp, leaves, feature.shape[0], targets, weights)
    predictions = tree_inference(xp, queries, feature[None], threshold[None], value[None])
    return {"feature": feature, "threshold": threshold, "value": value, "predictions": _shaped(predictions, classes)}


def bagging(
    xp: Any,
    x: Tensor,
    y: Tensor,
    queries: Tensor,
    samples: Tensor,
    *,
    replace: bool,
    depth: int | None,
    min_leaf: int,
    classes: int = 0,
) -> Tree:
    forest, leaves, weights = _forest(xp, x, y, queries, Rules(depth, min_leaf), classes, samples)
    (trees, nodes, _), unseen = forest["value"].shape, xp.astype(weights == 0, x.dtype)[:, :, None]
    opinions = xp.take_rows(
        xp.reshape(forest["value"], (trees * nodes, -1)), leaves + nodes * xp.indices(trees, leaves)[:, None]
    )
    judges = xp.sum(unseen, axis=0)
    guesses, judged = _shaped(xp.sum(opinions * unseen, axis=0) / or_one(xp, judges), classes), xp.sign(judges[:, 0])
    if classes:
        score = xp.sum(judged * xp.astype(xp.argmax(guesses, axis=1) == y, x.dtype)) / xp.sum(judged)
    else:
        deviations = y - y[0] - xp.sum(judged * (y - y[0])) / xp.sum(judged)
        score = 1 - xp.sum(judged * (guesses - y) ** 2) / xp.sum(judged * deviations**2)
    return forest | {"out_of_bag": guesses, "out_of_bag_score": score}


def random_forest(
    xp: Any,
    x: Tensor,
    y: Tensor,
    queries: Tensor,
    samples: Tensor,
    candidates: Tensor,
    *,
    depth: int | None,
    min_leaf: int,
    classes: int = 0,
) -> Tree:
    return _forest(xp, x, y, queries, Rules(depth, min_leaf), classes, samples, candidates)[0]


def tree_inference(xp: Any, x: Tensor, feature: Tensor, threshold: Tensor, value: Tensor) -> Tensor:
    def averaged(block: Tensor) -> State:
        return (xp.mean(evaluate(xp, feature, threshold, value, block), axis=0),)

    return blockwise(xp, averaged, (x,), 8 * value.shape[0] * value.shape[2])[0]


def _forest(
    xp: Any, x: Tensor, y: Tensor, queries: Tensor, rules: Rules, classes: int, *draws: Tensor
) -> tuple[Tree, Tensor, Tensor]:
    """The answer, and each row's leaf and weight in each tree. The columns are sorted once for all trees."""
    search, targets = Sorted(xp, x), _targets(xp, x, y, classes)

    def one(rows: Tensor, candidates: Tensor = None) -> Scanned:
        weights = xp.segment_sum(xp.astype(xp.ones_like(rows), x.dtype), rows, x.shape[0])
        feature, threshold, leaves = grow(xp, search, targets, weights, rules, candidates)
        return (), (feature, threshold, leaf_values(xp, leaves, feature.shape[0], targets, weights), leaves, weights)

    feature, threshold, value, leaves, weights = xp.scan(one, (), draws)[1]
    predictions = _shaped(tree_inference(xp, queries, feature, threshold, value), classes)
    forest = {
        "feature": feature,
        "threshold": threshold,
        "value": value,
        "predictions": predictions,
        "samples": draws[0],
    }
    return forest, leaves, weights


def _targets(xp: Any, x: Tensor, y: Tensor, classes: int) -> Tensor:
    return xp.one_hot(y, classes, x.dtype) if classes else y[:, None]


def _shaped(predictions: Tensor, classes: int) -> Tensor:
    return predictions if classes else predictions[:, 0]
