"""Grows one decision tree, a level at a time.

A tree is three arrays over its nodes in breadth-first order, so that the k-th node to split has the children 2k + 1
and 2k + 2. A row goes to the first if x[feature] <= threshold. A leaf has the feature -1 and the threshold 0, and only
leaves have a `value`. The arrays are padded with empty leaves to min(2^(depth + 1) - 1, 2·rows - 1) nodes.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import nonzero, require_count, require_not_negative


@dataclass(frozen=True)
class Rules:
    depth: int | None
    min_leaf: float
    entropy: bool = False
    """Otherwise squared error, which for targets that mark classes is Gini's impurity."""
    l2: float | None = None
    """Set for second-order trees. It shrinks the leaves, and `min_leaf` then bounds their weight and not their rows."""

    def __post_init__(self) -> None:
        if self.depth is not None:
            require_count("depth", self.depth)
        if self.l2 is None:
            require_count("min_leaf", self.min_leaf)  # type: ignore[arg-type]
        else:
            require_not_negative(l2=self.l2, min_weight=self.min_leaf)

    def merit(self, totals: Array) -> Array:
        """How much impurity a leaf removes, from the (size, weight, *weighted targets) that it holds."""
        weight, sums = np.maximum(totals[1], 1e-300), totals[2:]
        if self.entropy:
            return -scipy.special.entr(np.maximum(sums, 0) / weight).sum(0) * weight
        return np.square(sums).sum(0) / (weight + (self.l2 or 0))


def grow(
    x: Array, targets: Array, weights: Array, rules: Rules, candidates: Array | None = None, follow: Named | None = None
) -> Named:
    """The tree whose every split removes the most impurity from targets (rows, outputs). Rows of no weight are out.

    Node i may use only the features in candidates[i % len(candidates)]. With `follow`, that tree's splits are taken
    instead, and are rated: `gain` is what each removes, and `gains` the most that each feature could have, both as
    shares of the root's impurity. `open` marks the nodes that are not pure and may split.
    """
    rows, (size, width) = np.flatnonzero(weights > 0), x.shape
    nodes = min(2 ** (min(rules.depth or 40, 40) + 1) - 1, 2 * size - 1)
    mean = np.average(targets, 0, weights)
    spread = targets if rules.entropy or rules.l2 is not None else targets - mean  # which leaves the gains as they are
    sizes = weights > 0 if rules.l2 is None else weights
    # The running sums cross every node of a level, so they are kept in float64.
    amounts = np.vstack([sizes, weights, weights * spread.T]).astype(np.float64)
    impurity = -rules.merit(amounts.sum(1)) if rules.entropy else np.sum(weights * np.square(spread.T))

    feature, threshold = np.full(nodes, -1), np.zeros(nodes, x.dtype)
    rated = (
        {"gain": np.zeros(nodes), "gains": np.zeros((nodes, width)), "open": np.zeros(nodes, bool)} if follow else {}
    )
    columns, node, level = np.ascontiguousarray(x.T), np.zeros(size, int), np.arange(1)
    order = rows[np.argsort(columns[:, rows], axis=1)]  # (features, rows): by node, and within each by that feature
    for _ in range(rules.depth or size):
        owners, places = node[order[0]] - level[0], np.arange(order.shape[1])
        starts, values = np.searchsorted(owners, level - level[0]), np.take_along_axis(columns, order, 1)
        gains = _gains(amounts[:, order], values, owners, starts, rules) / nonzero(impurity)
        best = np.maximum.reduceat(gains, starts, axis=1).T  # (nodes, features)
        # A split that gains nothing may open the way for one that does, as in XOR.
        mixed = np.logical_or.reduceat((targets[order[0]] != targets[order[0, starts]][owners]).any(1), starts)
        if follow:
            chosen, cut = follow["feature"][level], follow["threshold"][level]
            lefts = np.add.reduceat(values[chosen[owners], places] <= cut[owners], starts, dtype=int)
            rated["gain"][level] = np.where(chosen < 0, 0, gains[chosen, starts + lefts - 1])
            rated["gains"][level] = np.maximum(best, 0)
            rated["open"][level] = mixed & np.isfinite(best).any(1)
            if np.isinf(rated["gain"]).any():
                raise ValueError(f"node {rated['gain'].argmin()} has a child that is empty or too small")
        else:
            if candidates is not None:
                allowed = (candidates[level % len(candidates), :, None] == np.arange(width)).any(1)
                best = np.where(allowed, best, -np.inf)
            chosen, most = best.argmax(1), best.max(1)
            at = np.minimum.reduceat(np.where(gains[chosen[owners], places] == most[owners], places, size), starts)
            below, above = values[chosen, at], values[chosen, np.minimum(at + 1, places[-1])]
            cut = np.where((middle := below / 2 + above / 2) < above, middle, below)
            chosen = np.where(most > 0 if rules.l2 is not None else mixed & np.isfinite(most), chosen, -1)
        feature[level], threshold[level] = np.maximum(chosen, -1), np.where(chosen < 0, 0, cut)
        if (chosen < 0).all():
            break
        node[order[0]] = _descend(feature, threshold, x, order[0], node[order[0]])
        level = level[-1] + 1 + np.arange(2 * (chosen >= 0).sum())
        order = order[node[order] >= level[0]].reshape(width, -1)
        slots = (node - level[0]).astype(np.min_scalar_type(len(level)))  # narrow integers sort in linear time
        order = np.take_along_axis(order, np.argsort(slots[order], axis=1, kind="stable"), 1)

    totals = np.stack([np.bincount(node[rows], amount[rows], nodes) for amount in amounts[1:]], 1)
    value = totals[:, 1:] / nonzero(totals[:, :1] + (rules.l2 or 0)) + (spread is not targets) * mean
    value = np.where(totals[:, :1] > 0, value, 0).astype(x.dtype)
    return {"feature": feature, "threshold": threshold, "value": value, **rated}


def _gains(amounts: Array, values: Array, owners: Array, starts: Array, rules: Rules) -> Array:
    """What cutting after each place would remove, as (features, rows). Minus infinity where that is not allowed."""
    ends = np.append(starts[1:], len(owners)) - 1
    running = amounts.cumsum(2)
    before = running[..., starts] - amounts[..., starts]
    whole = running[..., ends] - before
    left = running - before[..., owners]
    right = whole[..., owners] - left
    allowed = (np.minimum(left[0], right[0]) >= rules.min_leaf) & (values < np.roll(values, -1, 1))
    allowed[:, ends] = False
    with np.errstate(all="ignore"):
        return np.where(allowed, rules.merit(left) + rules.merit(right) - rules.merit(whole)[:, owners], -np.inf)


def _descend(feature: Array, threshold: Array, x: Array, rows: Array, nodes: Array) -> Array:
    """One level down for each row, unless it is at a leaf."""
    children = 2 * np.cumsum(feature >= 0) - 1
    return np.where(feature[nodes] < 0, nodes, children[nodes] + (x[rows, feature[nodes]] > threshold[nodes]))


def leaves(tree: Named, x: Array) -> Array:
    """The leaf that each row of x reaches."""
    nodes, rows = np.zeros(len(x), int), np.arange(len(x))
    while len(rows := rows[tree["feature"][nodes[rows]] >= 0]):
        nodes[rows] = _descend(tree["feature"], tree["threshold"], x, rows, nodes[rows])
    return nodes


def predict(tree: Named, x: Array) -> Array:
    return tree["value"][leaves(tree, x)]


def member(trees: Named | None, index: int) -> Named | None:
    """One tree of an ensemble."""
    return trees and {name: part[index] for name, part in trees.items()}


def ensemble(trees: list[Named]) -> Named:
    """Trees as arrays whose first axis counts them."""
    return {name: np.stack([tree[name] for tree in trees]) for name in trees[0]}
