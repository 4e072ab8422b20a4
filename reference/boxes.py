"""Boxes, as rows (top, left, bottom, right)."""

import numpy as np

from refbench.reference.arrays import Array


def box_iou(a: Array, b: Array) -> Array:
    """The area that each box of a shares with each of b, over the area that they cover. It is 0 if they cover none."""
    for name, boxes in {"a": a, "b": b}.items():
        _require_boxes(name, boxes)
    shared = np.maximum(np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2]), 0).prod(2)
    covered = (a[:, 2:] - a[:, :2]).prod(1)[:, None] + (b[:, 2:] - b[:, :2]).prod(1) - shared
    return shared / np.where(covered > 0, covered, 1)


def non_max_suppression(boxes: Array, scores: Array, *, threshold: float = 0.5) -> Array:
    """Whether each box is kept. From the best score down, one is unless its IoU with a kept one exceeds `threshold`.

    Of equal scores, the first counts as better.
    """
    _require_boxes("boxes", boxes)
    kept, waiting = np.zeros(len(boxes), bool), np.argsort(-scores, kind="stable")
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        kept[best] = True
        waiting = waiting[box_iou(boxes[best, None], boxes[waiting])[0] <= threshold]
    return kept


def _require_boxes(name: str, boxes: Array) -> None:
    if boxes.shape[1] != 4 or (boxes[:, 2:] < boxes[:, :2]).any():
        raise ValueError(f"{name} must hold rows (top, left, bottom, right), with the smaller coordinates first")
