"""Images for networks: digits, scenes that are composed from them, and lessons in classifying."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.models.network import count, row
from refbench.suite import datasets
from refbench.suite.cases import Builder, Draw
from refbench.suite.training.recipe import Lesson

ERROR_RATE = "test error rate"


def digits(draw: Draw, batch: int, size: int = 8, channels: int = 1, flat: bool = False) -> Tree:
    """Bundled digits at a given size. A little noise keeps their blank pixels from tying in a pool."""
    data, pixels = datasets.digits(), np.arange(size) * 8 // size
    rows = draw.integers(len(data.x), batch)
    x = data.x[rows][:, pixels][:, :, pixels] + draw.normal(batch, size, size, channels) / 10
    return {"x": x.reshape(batch, -1) if flat else x, "labels": data.y[rows]}


def shuffled(draw: Draw, examples: Tree, batch: int) -> Callable[[int], Tree]:
    """Each step's batch, from passes over the examples in new orders."""
    size, order = count(examples), np.zeros(0, int)

    def next_batch(step: int) -> Tree:
        nonlocal order
        while len(order) < batch:
            order = np.concatenate([order, draw.rng.permutation(size)])
        rows, order = order[:batch], order[batch:]
        return dict(row(examples, rows))

    return next_batch


def error_rate(logits: Array, labels: Array) -> float:
    return float(np.mean(logits.argmax(-1) != labels))


def nearest_mean_error(x: Array, y: Array, test_x: Array, test_y: Array) -> float:
    classes = np.unique(y)
    means = np.stack([x[y == label].mean(0).ravel() for label in classes])
    closeness = test_x.reshape(len(test_x), -1) @ means.T - np.vecdot(means, means) / 2
    return float(np.mean(classes[closeness.argmax(1)] != test_y))


def classifying(
    draw: Draw,
    model: Builder,
    load: Callable[[], datasets.Split] = datasets.mnist,
    batch: int = 100,
    flat: bool = False,
    held: int = 5000,
) -> Lesson:
    """The last `held` training examples are for validation."""
    data = load().flat if flat else load()
    return Lesson(
        **model(draw),
        batch=shuffled(draw, {"x": data.x[:-held], "labels": data.y[:-held]}, batch),
        validation=(data.x[-held:], data.y[-held:]),
        test=(data.test_x, data.test_y),
        score=error_rate,
        baseline=("the nearest class mean", nearest_mean_error(data.x, data.y, data.test_x, data.test_y)),
    )


def with_noise(lesson: Lesson, noise: Callable[[int], Any]) -> Lesson:
    return replace(lesson, batch=lambda step: lesson.batch(step) | {"noise": noise(step)})


def scenes(draw: Draw, batch: int, images: Array, labels: Array, size: int, objects: int) -> Tree:
    """Digits at random places of a noisy picture, with their centres in different cells of a grid of 4 pixels.

    Gives `x`, and for each object its `class`, its `box` as shares of the picture, its `cell` and its `mask`.
    """
    side, picked = images.shape[1], draw.integers(len(images), batch, objects)
    corners = draw.integers(size - side + 1, batch, objects, 2)
    while (clash := (np.diff(np.sort(_cells(corners, side, size)), axis=1) == 0).any(1)).any():
        corners[clash] = draw.integers(size - side + 1, clash.sum(), objects, 2)
    layers = np.zeros((batch, objects, size, size), np.float32)
    for (scene, thing), (top, left) in zip(np.ndindex(batch, objects), corners.reshape(-1, 2), strict=True):
        layers[scene, thing, top : top + side, left : left + side] = images[picked[scene, thing], :, :, 0]
    inked = layers > 0.3
    spans: list[Array] = [inked.any(axis) for axis in (3, 2)]
    box = (
        np.stack([*(span.argmax(2) for span in spans), *(size - span[..., ::-1].argmax(2) for span in spans)], 2) / size
    )
    return {
        "x": layers.max(1)[..., None] + draw.normal(batch, size, size, 1) / 20,
        "class": labels[picked],
        "box": box,
        "cell": _cells(corners, side, size),
        "mask": inked & (layers.argmax(1)[:, None] == np.arange(objects)[:, None, None]),
    }


def _cells(corners: Array, side: int, size: int) -> Array:
    return (corners + side // 2) // 4 @ (size // 4, 1)


def halved(images: Array) -> Array:
    return images.reshape(-1, images.shape[1] // 2, 2, images.shape[2] // 2, 2, 1).mean((2, 4))
