"""Boxes."""

from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Round
from refbench.adapters.portable._arrays import or_one


def box_iou(xp: Any, a: Tensor, b: Tensor) -> Tensor:
    def overlap(axis: int) -> Tensor:
        return xp.maximum(
            xp.minimum(a[:, axis + 2, None], b[:, axis + 2]) - xp.maximum(a[:, axis, None], b[:, axis]), 0
        )

    def area(boxes: Tensor) -> Tensor:
        return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])

    both = overlap(0) * overlap(1)
    return both / or_one(xp, area(a)[:, None] + (area(b) - both))


def non_max_suppression(xp: Any, boxes: Tensor, scores: Tensor, *, threshold: float) -> Tensor:
    """All boxes at once, until nothing changes. Each round settles at least one more link of the longest chain."""
    rows = xp.indices(scores.shape[0], scores)
    beaten = (scores[:, None] < scores) | ((scores[:, None] == scores) & (rows[:, None] > rows))
    threats = xp.astype(beaten & (box_iou(xp, boxes, boxes) > threshold), scores.dtype)

    def settle(kept: Tensor) -> Round:
        spared = xp.matmul(threats, xp.astype(kept, scores.dtype)) == 0
        return (spared,), xp.all(spared == kept)

    return xp.until(scores.shape[0], settle, (rows >= 0,))[0]
