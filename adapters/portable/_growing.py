"""The grower of every tree task. It takes a whole level at a time, in arrays whose shapes are fixed beforehand."""

import math
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Round, State
from refbench.adapters.portable._arrays import or_one
from refbench.adapters.portable._splitting import Binned, Rules, Sorted


def grow(
    xp: Any, search: Sorted | Binned, targets: Tensor, weights: Tensor, rules: Rules, candidates: Tensor = None
) -> State:
    """The breadth-first features and thresholds of a tree for targets (rows, outputs), and the leaf of each row."""
    rows, depth = targets.shape[0], rules.depth or targets.shape[0]
    nodes, done = min(2 ** min(depth + 1, 40) - 1, 2 * rows - 1), min(2 ** min(depth - 1, 40), rows)
    every_node, every_slot, every_row = (xp.indices(size, weights) for size in (nodes, done + 1, rows))
    sizes = xp.astype(weights > 0, weights.dtype) if rules.l2 is None else weights
    flat, key = (
        xp.reshape(search.columns, (-1,)),
        xp.sum(targets * (1 + xp.arange_like(targets.shape[1], targets)), axis=1),
    )

    def level(feature: Tensor, threshold: Tensor, node: Tensor, first: Tensor, count: Tensor, *state: Tensor) -> Any:
        slots, spread = xp.where(node < first, done, node - first), targets
        if rules.l2 is None and not rules.entropy:  # around each node's own mean, running sums stay small
            spread = targets - xp.take_rows(means(xp, slots, done + 1, targets, weights), slots)
        amounts = xp.concat([sizes[None], weights[None], weights * xp.matrix_transpose(spread)], axis=0)
        allowed = None if candidates is None else xp.take_rows(candidates, (first + every_slot) % candidates.shape[0])
        gain, chosen, cut = search.best(state, slots, done + 1, amounts, rules, allowed)

        def extremes(high: Tensor, low: Tensor) -> State:
            """The largest of one and the smallest of the other in each slot, among the rows that have weight."""
            most, least = (xp.segment_max(xp.where(weights > 0, v, -math.inf), slots, done + 1) for v in (high, -low))
            return most, -least

        if rules.l2 is None:  # any node that is not pure
            most, least = extremes(key, key)
            splits = (gain > -math.inf) & (most > least) & (every_slot < count)
        else:
            splits = (gain > 0) & (every_slot < count)
        values = xp.take_rows(flat, xp.take_rows(chosen, slots) * rows + every_row)
        beyond = values > xp.take_rows(cut, slots)
        low, high = extremes(xp.where(beyond, -math.inf, values), xp.where(beyond, values, math.inf))
        cut = xp.where(low / 2 + high / 2 < high, low / 2 + high / 2, low)

        own = xp.clip(every_node - first, 0, done)
        written = (every_node >= first) & xp.take_rows(splits, own)
        feature = xp.where(written, xp.take_rows(chosen, own), feature)
        threshold = xp.where(written, xp.take_rows(cut, own), threshold)

        moving, born = xp.take_rows(splits, slots), 2 * xp.cumsum(xp.astype(splits, xp.index), axis=0)
        right = moving & (values > xp.take_rows(cut, slots))
        node = xp.where(moving, first + count - 2 + xp.take_rows(born, slots) + xp.astype(right, xp.index), node)
        return (feature, threshold, node, first + count, born[-1], *search.advance(state, right)), born[-1] == 0

    start = 0 * every_node - 1, xp.zeros((nodes,), weights), 0 * every_row, every_node[0], every_node[1]
    return tuple(xp.until(depth, level, (*start, *search.start))[:3])


def means(xp: Any, groups: Tensor, count: int, targets: Tensor, weights: Tensor, l2: float = 0) -> Tensor:
    """The weighted mean of the targets in each group, or zero."""
    totals = xp.segment_sum(xp.concat([weights[:, None], weights[:, None] * targets], axis=1), groups, count)
    return totals[:, 1:] / or_one(xp, totals[:, :1] + l2)


def leaf_values(xp: Any, leaves: Tensor, count: int, targets: Tensor, weights: Tensor) -> Tensor:
    """As `means`, with a second pass that recovers the digits which long sums of offset targets lose."""
    rough = means(xp, leaves, count, targets, weights)
    return rough + means(xp, leaves, count, targets - xp.take_rows(rough, leaves), weights)


def evaluate(xp: Any, feature: Tensor, threshold: Tensor, value: Tensor, x: Tensor) -> Tensor:
    """Every tree's value for every row, as (trees, rows, outputs)."""
    (trees, nodes), leaf = feature.shape, feature < 0
    roots = nodes * xp.indices(trees, feature)[:, None]
    # A leaf is its own left child, with a threshold that nothing exceeds.
    left = roots + xp.where(leaf, xp.indices(nodes, feature), 2 * xp.cumsum(xp.astype(~leaf, xp.index), axis=1) - 1)
    left, column, cut, x_flat = (
        xp.reshape(part, (-1,)) for part in (left, xp.maximum(feature, 0), xp.where(leaf, math.inf, threshold), x)
    )
    row_starts = x.shape[1] * xp.indices(x.shape[0], feature)

    def descend(at: Tensor) -> Round:
        right = xp.take_rows(x_flat, row_starts + xp.take_rows(column, at)) > xp.take_rows(cut, at)
        below = xp.take_rows(left, at) + xp.astype(right, xp.index)
        return (below,), xp.all(below == at)

    (at,) = xp.until(nodes, descend, (roots + 0 * row_starts,))
    return xp.take_rows(xp.reshape(value, (trees * nodes, -1)), at)
