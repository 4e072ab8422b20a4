"""Boxes."""

import tensorflow as tf

from refbench.adapters.backend import Tensor, Unsupported


def non_max_suppression(boxes: Tensor, scores: Tensor, *, threshold: float) -> Tensor:
    if boxes.dtype == tf.float64:
        raise Unsupported("tf.image.non_max_suppression takes no float64")
    kept = tf.image.non_max_suppression(boxes, scores, boxes.shape[0], threshold)
    return tf.scatter_nd(kept[:, None], tf.ones_like(kept), scores.shape) > 0
