"""Two ways to find the best split of every node of a level at once: along sorted columns, or in histograms.

`slots` numbers each row's node within the level, and the last slot holds the rows that have reached a leaf. `amounts`
is (2 + outputs, rows): each row's size, its weight, and its weighted targets.
"""

import math
from dataclasses import dataclass
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import State


@dataclass(frozen=True)
class Rules:
    depth: int | None
    min_leaf: float
    entropy: bool = False
    l2: float | None = None
    """Set for second-order trees, in which a row's size is its weight."""

    def gains(self, xp: Any, left: list[Tensor], whole: list[Tensor], least: Tensor) -> Tensor:
        """Minus infinity where a side is too small. No weight counts as below `least`, which is rounding."""

        def merit(amounts: Any) -> Tensor:
            weight = xp.maximum(amounts[1], least)
            if self.entropy:
                return sum(part * xp.log(xp.maximum(part, least) / weight) for part in amounts[2:])
            return sum(part * part for part in amounts[2:]) / (weight + self.l2 if self.l2 else weight)

        right = [total - part for total, part in zip(whole, left, strict=True)]
        gains = merit(left) + merit(right) - merit(whole)
        return xp.where(xp.minimum(left[0], right[0]) >= self.min_leaf, gains, -math.inf)


class Sorted:
    """Every cut between two values. Its state is, for each feature, the rows by node and within a node by value."""

    def __init__(self, xp: Any, x: Tensor) -> None:
        self.xp, self.columns = xp, _columns(xp, x)
        self.start: State = (xp.argsort(self.columns),)

    def best(self, state: State, slots: Tensor, count: int, amounts: Tensor, rules: Rules, allowed: Tensor) -> State:
        """For each of `count` slots: the gain, the feature, and a value up to which rows go left.

        `allowed` may list the features that each slot can use.
        """
        xp, (order,), rows = self.xp, state, slots.shape[0]
        places, owners = xp.indices(rows, order), xp.take_rows(slots, order[0])
        if allowed is None:
            values = xp.take_along_axis(self.columns, order, axis=1)
        else:  # a line for each candidate, in which every node has the order of its own feature
            offsets = rows * xp.matrix_transpose(xp.take_rows(xp.astype(allowed, xp.index), owners))
            order = xp.take_rows(xp.reshape(order, (-1,)), offsets + places)
            values = xp.take_rows(xp.reshape(self.columns, (-1,)), offsets + order)
        starts, ends = (sign * xp.take_rows(xp.segment_max(sign * places, owners, count), owners) for sign in (-1, 1))
        left, whole = [], []
        for i in range(amounts.shape[0]):
            # All features hold a node's rows in the same places, so the sums before and over a node are shared.
            running = xp.cumsum(xp.take_rows(amounts[i], order), axis=1)
            before = xp.take_rows(xp.concat([0 * running[0, :1], running[0]], axis=0), starts)
            left.append(running - before)
            whole.append(xp.take_rows(running[0], ends) - before)
        above = xp.concat([values[:, 1:], values[:, -1:]], axis=1)
        possible = (values < above) & (places < ends)
        gains = xp.where(possible, rules.gains(xp, left, whole, xp.eps(values) * xp.sum(amounts[1])), -math.inf)

        at_place = xp.max(gains, axis=0)
        gain = xp.segment_max(at_place, owners, count)
        place = xp.segment_max(xp.where(at_place == xp.take_rows(gain, owners), places, 0), owners, count)
        place = xp.clip(place, 0, rows - 1)
        line = xp.argmax(xp.take_rows(xp.matrix_transpose(gains), place), axis=1)
        feature = line if allowed is None else xp.take_rows(xp.reshape(offsets, (-1,)), line * rows + place) // rows
        return gain, feature, xp.take_rows(xp.reshape(values, (-1,)), line * rows + place)

    def advance(self, state: State, right: Tensor) -> State:
        """Move the rows that went right behind all others. Each node's rows stay together, and sorted."""
        xp, (order,) = self.xp, state
        moved = xp.take_rows(right, order)
        passed = xp.cumsum(xp.astype(moved, xp.index), axis=1)
        behind = passed + (order.shape[1] - 1 - passed[0, -1])
        return (xp.place(order, xp.where(moved, behind, xp.indices(order.shape[1], order) - passed)),)


class Binned:
    """Every cut between two bins, for features that are bin numbers."""

    BINS = 255
    start: State = ()

    def __init__(self, xp: Any, x: Tensor) -> None:
        self.xp, self.columns = xp, _columns(xp, x)
        self.cells = xp.astype(self.columns, xp.index) + self.BINS * xp.indices(x.shape[1], x)[:, None]

    def best(self, state: State, slots: Tensor, count: int, amounts: Tensor, rules: Rules, allowed: Tensor) -> State:
        xp, width = self.xp, self.cells.shape[0]
        cells = xp.reshape(self.cells + slots * (width * self.BINS), (-1,))

        def running(amount: Tensor) -> Tensor:
            spread = xp.reshape(xp.broadcast_to(amount, self.cells.shape), (-1,))
            counts = xp.segment_sum(spread, cells, count * width * self.BINS)
            return xp.cumsum(xp.reshape(counts, (count, width, self.BINS)), axis=2)

        left = [running(amounts[i]) for i in range(1, amounts.shape[0])]
        left = [left[0], *left]
        gains = rules.gains(xp, left, [part[:, :, -1:] for part in left], xp.eps(amounts) * xp.sum(amounts[1]))
        gains = xp.reshape(gains, (count, -1))
        cell = xp.argmax(gains, axis=1)
        return xp.max(gains, axis=1), cell // self.BINS, xp.astype(cell % self.BINS, amounts.dtype)

    def advance(self, state: State, right: Tensor) -> State:
        return ()


def _columns(xp: Any, x: Tensor) -> Tensor:
    """Each in one stretch of memory. torch's transpose is a view, and all that is made from it inherits its strides."""
    return xp.reshape(xp.reshape(xp.matrix_transpose(x), (-1,)), (x.shape[1], x.shape[0]))
