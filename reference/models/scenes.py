"""Networks that say where things are."""

from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.layers import affine, conv, flatten, numbered, token_loss
from refbench.reference.models.network import Network


def object_localization(ops: Any, weights: Named, x: Array) -> Named:
    """Strided convolutions and a dense layer, then two heads: the class's `logits`, and its `box` from 0 to 1."""
    for name in numbered(weights, "conv"):
        x = ops.relu(conv(ops, weights, name, x, 2))
    x = ops.relu(affine(ops, weights, "hidden", flatten(ops, x)))
    return {"logits": affine(ops, weights, "classes", x), "box": ops.sigmoid(affine(ops, weights, "box", x))}


def _localization_loss(ops: Any, weights: Named, x: Array, labels: Named) -> Array:
    """The loss is the cross-entropy of labels["class"], plus 100 times the mean squared error of labels["box"]."""
    y = object_localization(ops, weights, x)
    return ops.cross_entropy(y["logits"], labels["class"]) + 100 * ops.mse(y["box"], labels["box"])


def semantic_segmentation(ops: Any, weights: Named, x: Array) -> Array:
    """A U-Net: convolutions and max pools down, then transposed convolutions up, each joined by the features of its
    size. Returns logits for every pixel.
    """
    return conv(ops, weights, "head", _u_net(ops, weights, x)[0])


def _pixel_loss(ops: Any, weights: Named, x: Array, labels: Array) -> Array:
    """The loss is the mean cross-entropy of the pixels."""
    return token_loss(ops, semantic_segmentation(ops, weights, x), labels)


def instance_segmentation(ops: Any, weights: Named, x: Array) -> Named:
    """After SOLOv2. Each cell of a U-Net's coarsest grid answers for the object whose centre is in it.

    It gives `logits` for that object's class, where 0 is none, and a kernel. The kernel's product with the pixels'
    features, which include learned codes of their places, gives the logits of its `masks` (batch, cells, pixels).
    """
    fine, coarse = _u_net(ops, weights, x)
    cells = ops.relu(conv(ops, weights, "cells", coarse + weights["cell_places"]))
    cells = ops.reshape(cells, (x.shape[0], -1, cells.shape[3]))
    pixels = conv(ops, weights, "pixels", ops.relu(conv(ops, weights, "mixing", fine + weights["pixel_places"])))
    pixels = ops.reshape(pixels, (x.shape[0], -1, pixels.shape[3]))
    masks = ops.matmul(affine(ops, weights, "kernels", cells), pixels, transpose_b=True)
    return {"logits": affine(ops, weights, "classes", cells), "masks": masks}


def _instance_loss(ops: Any, weights: Named, x: Array, labels: Named) -> Array:
    """The loss is the cross-entropy of labels["class"], plus the Dice loss of labels["mask"] where an object is."""
    y, mask = instance_segmentation(ops, weights, x), labels["mask"]
    chances, present = ops.sigmoid(y["masks"]), ops.astype(labels["class"] > 0, x.dtype)
    dice = 2 * ops.sum(chances * mask, axis=2) / (ops.sum(chances * chances + mask, axis=2) + 1)
    return token_loss(ops, y["logits"], labels["class"]) + ops.sum((1 - dice) * present) / (ops.sum(present) + 1)


def _u_net(ops: Any, weights: Named, x: Array) -> tuple[Array, Array]:
    """The features at the image's size, and at the bottom."""
    skipped = []
    for name in numbered(weights, "down"):
        skipped.append(ops.relu(conv(ops, weights, name, x)))
        x = ops.max_pool(skipped[-1])
    x = bottom = ops.relu(conv(ops, weights, "bottom", x))
    for name, same_size in zip(numbered(weights, "up"), skipped[::-1], strict=True):
        x = ops.conv_transpose2d(x, weights[f"{name}_grow_weight"], weights[f"{name}_grow_bias"], stride=2)
        x = ops.relu(conv(ops, weights, name, ops.concat([x, same_size], axis=3)))
    return x, bottom


OBJECT_LOCALIZATION = Network(object_localization, _localization_loss)
SEMANTIC_SEGMENTATION = Network(semantic_segmentation, _pixel_loss)
INSTANCE_SEGMENTATION = Network(instance_segmentation, _instance_loss)
