"""Finding things in scenes that are composed from real digits."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array, Named
from refbench.reference.boxes import box_iou
from refbench.reference.models import scenes
from refbench.reference.models.network import row
from refbench.suite import datasets
from refbench.suite.cases import Builder, Draw
from refbench.suite.networks import images
from refbench.suite.networks.records import ADAM, MOMENTUM, network_task, sizes
from refbench.suite.networks.weights import conv_layers, layer
from refbench.suite.training import samples
from refbench.suite.training.recipe import Lesson, Recipe, recipe

_U_NET = "conv2d conv_transpose2d relu max_pool cross_entropy"


def _drawn(
    draw: Draw, batch: int, labels: Callable[[Tree], Any], objects: int, size: int = 16, source: Any = None
) -> Tree:
    pictures, classes = source or (datasets.digits().x, datasets.digits().y)
    scene = images.scenes(draw, batch, pictures, classes, size, objects)
    return {"x": scene["x"], "labels": labels(scene)}


def _lesson(
    draw: Draw,
    model: Builder,
    data: Callable[..., Tree],
    score: Any,
    baseline: Callable[[Any], tuple[str, float]],
    show: Any,
) -> Lesson:
    """Scenes of 32 pixels, from MNIST at half its size. Those for validation and testing have digits of their own."""
    mnist, fixed = datasets.mnist(), replace(draw, rng=np.random.default_rng(0))
    small, test_small = images.halved(mnist.x), images.halved(mnist.test_x)
    validation = data(fixed, 250, size=32, source=(small[-5000:], mnist.y[-5000:]))
    test = data(fixed, 1000, size=32, source=(test_small, mnist.test_y))
    return Lesson(
        **model(draw),
        batch=lambda step: data(draw, 32, size=32, source=(small[:-5000], mnist.y[:-5000])),
        validation=(validation["x"], validation["labels"]),
        test=(test["x"], test["labels"]),
        score=score,
        baseline=baseline(test),
        show=lambda predict: [show(test["x"][:8], row(test["labels"], np.s_[:8]), predict(test["x"][:8]))],
    )


def _on_scenes(lesson: Callable[..., Lesson], steps: int, metric: str, rate: float, target: float) -> Recipe:
    return recipe(
        "scenes",
        lesson,
        ADAM,
        steps,
        metric,
        target=target,
        rate=lambda step: rate * max(1 - step / steps, 0.02),
        looks=10,
    )


_one_box = partial(_drawn, labels=lambda scene: {"class": scene["class"][:, 0], "box": scene["box"][:, 0]}, objects=1)


def _localizer(draw: Draw, size: int = 16, width: int = 4) -> Tree:
    weights = conv_layers(draw, "conv", (5, 3, 3), 1, width, 2 * width, 2 * width)
    weights |= layer(draw, "hidden", 2 * width * (size // 8) ** 2, 8 * width)
    return {
        "weights": weights | layer(draw, "classes", 8 * width, 10, gain=1) | layer(draw, "box", 8 * width, 4, gain=0.3)
    }


def _missed(predictions: Named, labels: Named) -> float:
    boxes = np.hstack([predictions["box"][:, :2], np.maximum(predictions["box"][:, 2:], predictions["box"][:, :2])])
    found = box_iou(boxes, labels["box"]).diagonal() >= 0.5
    return float(1 - np.mean(found & (predictions["logits"].argmax(1) == labels["class"])))


def _mean_box(test: Tree) -> tuple[str, float]:
    labels = test["labels"]
    guess = {"box": 0 * labels["box"] + labels["box"].mean(0), "logits": np.eye(10)[labels["class"]]}
    return "the right class in the mean box", _missed(guess, labels)


def _outlined(x: Array, labels: Named, predictions: Named) -> dict[str, Any]:
    pictures = x.repeat(3, 3)
    for picture, (top, left, bottom, right) in zip(
        pictures, (predictions["box"] * 32).round().astype(int).clip(1, 31), strict=True
    ):
        picture[[top - 1, bottom], left - 1 : right + 1] = picture[top:bottom, [left - 1, right]] = 1, 0.5, 0
    return samples.pictures(f"Boxes, and the classes {' '.join(map(str, predictions['logits'].argmax(1)))}", pictures)


object_localization = network_task(
    scenes.OBJECT_LOCALIZATION,
    "conv2d dense relu sigmoid cross_entropy mse",
    sizes(
        _localizer,
        _one_box,
        MOMENTUM | {"learning_rate": 0.005},
        large=(partial(_localizer, size=64, width=32), partial(_one_box, size=64), 64),
    ),
    _on_scenes(
        partial(
            _lesson,
            model=partial(_localizer, size=32, width=16),
            data=_one_box,
            score=_missed,
            baseline=_mean_box,
            show=_outlined,
        ),
        2000,
        "share of test scenes with the wrong class or an IoU below 0.5",
        0.004,
        target=0.2,
    ),
)


def _u_net(draw: Draw, width: int, bottom: int) -> Named:
    weights = conv_layers(draw, "down", (3, 3), 1, width, 2 * width) | layer(
        draw, "bottom", bottom, bottom, 2 * width, 4 * width
    )
    for index, channels in enumerate((2 * width, width)):
        weights |= layer(draw, f"up{index}", 3, 3, 2 * channels, channels)
        weights |= {
            f"up{index}_grow_weight": draw.normal(2, 2, channels, 2 * channels) / math.sqrt(2 * channels),
            f"up{index}_grow_bias": draw.normal(channels) / 20,
        }
    return weights


def _segmenter(draw: Draw, width: int = 3, bottom: int = 3) -> Tree:
    """Its odds start as those of the background, or its first steps would only learn those, and silence its units."""
    head = layer(draw, "head", 1, 1, width, 11, gain=0.3) | {"head_bias": 5.0 * (np.arange(11) == 0)}
    return {"weights": _u_net(draw, width, bottom) | head}


_pixel_classes = partial(
    _drawn, labels=lambda scene: (scene["mask"] * (scene["class"][..., None, None] + 1)).sum(1), objects=2
)


def _class_overlap(logits: Array, labels: Array) -> float:
    picked = logits.argmax(3)
    return float(
        1
        - np.mean([np.sum((picked == c) & (labels == c)) / np.sum((picked == c) | (labels == c)) for c in range(1, 11)])
    )


def _ink_at_random(test: Tree) -> tuple[str, float]:
    guesses = (test["labels"] > 0) * (1 + np.arange(1000) % 10)[:, None, None]
    return "the true ink, with a class at random", _class_overlap(np.eye(11, dtype=np.int8)[guesses], test["labels"])


def _painted(x: Array, labels: Array, logits: Array) -> dict[str, Any]:
    return samples.pictures(
        "Scenes, their classes, and the network's", x, *map(samples.coloured, (labels, logits.argmax(3)))
    )


semantic_segmentation = network_task(
    scenes.SEMANTIC_SEGMENTATION,
    _U_NET,
    sizes(
        _segmenter,
        _pixel_classes,
        MOMENTUM,
        large=(partial(_segmenter, width=32), partial(_pixel_classes, size=32), 16),
    ),
    _on_scenes(
        partial(
            _lesson,
            model=partial(_segmenter, width=12, bottom=5),
            data=_pixel_classes,
            score=_class_overlap,
            baseline=_ink_at_random,
            show=_painted,
        ),
        1500,
        "1 - mean IoU of the ten classes on test scenes",
        0.004,
        target=0.5,
    ),
)


def _by_cell(scene: Tree) -> Named:
    batch, _, size, _ = scene["mask"].shape
    classes, masks = np.zeros((batch, (size // 4) ** 2), int), np.zeros((batch, (size // 4) ** 2, size**2), np.float32)
    where = np.arange(batch)[:, None], scene["cell"]
    classes[where], masks[where] = scene["class"] + 1, scene["mask"].reshape(batch, -1, size**2)
    return {"class": classes, "mask": masks}


def _instances(draw: Draw, size: int = 16, width: int = 3) -> Tree:
    weights = (
        _u_net(draw, width, 3)
        | layer(draw, "cells", 3, 3, 4 * width, 4 * width)
        | layer(draw, "mixing", 1, 1, width, 2 * width)
    )
    weights |= layer(draw, "pixels", 1, 1, 2 * width, 2 * width, gain=1) | layer(
        draw, "kernels", 4 * width, 2 * width, gain=0.3
    )
    # The codes of the places start as planes, so that near places start alike.
    ramps = {
        name: np.moveaxis(np.indices((side, side)), 0, 2) / side - 0.5
        for name, side in (("cell", size // 4), ("pixel", size))
    }
    places = {
        "cell_places": ramps["cell"] @ draw.normal(2, 4 * width),
        "pixel_places": ramps["pixel"] @ draw.normal(2, width),
    }
    return {"weights": weights | places | layer(draw, "classes", 4 * width, 11, gain=0.5)}


def _best_two(predictions: Named) -> Array:
    """The masks of the surest cell, and of the surest whose mask is not much the same."""
    sureness = np.logaddexp.reduce(predictions["logits"][..., 1:], 2) - predictions["logits"][..., 0]
    masks, scenes = predictions["masks"] > 0, np.arange(len(sureness))
    first = masks[scenes, sureness.argmax(1)]
    second = masks[scenes, np.where(_iou(masks, first[:, None]) > 0.3, -np.inf, sureness).argmax(1)]
    return np.stack([first, second], 1)


def _iou(a: Array, b: Array) -> Array:
    return (a & b).sum(-1) / np.maximum((a | b).sum(-1), 1)


def _true_two(labels: Named) -> Array:
    return labels["mask"][labels["class"] > 0].reshape(len(labels["class"]), 2, -1) > 0


def _unmatched(masks: Array, labels: Named) -> float:
    truth = _true_two(labels)
    return float(1 - np.maximum(_iou(masks, truth).mean(1), _iou(masks[:, ::-1], truth).mean(1)).mean())


def _all_ink(test: Tree) -> tuple[str, float]:
    return "all the true ink as each object's mask", _unmatched(
        _true_two(test["labels"]).any(1, keepdims=True), test["labels"]
    )


def _told_apart(x: Array, labels: Named, predictions: Named) -> dict[str, Any]:
    pictures = (
        (masks * [[1], [2]]).max(1).reshape(x.shape[:3]) for masks in (_true_two(labels), _best_two(predictions))
    )
    return samples.pictures("Scenes, their two objects, and the network's", x, *map(samples.coloured, pictures))


_masks = partial(_drawn, labels=_by_cell, objects=2)
instance_segmentation = network_task(
    scenes.INSTANCE_SEGMENTATION,
    f"{_U_NET} dense matmul sigmoid",
    sizes(_instances, _masks, MOMENTUM, large=(partial(_instances, size=32, width=32), partial(_masks, size=32), 16)),
    _on_scenes(
        partial(
            _lesson,
            model=partial(_instances, size=32, width=8),
            data=_masks,
            score=lambda predictions, labels: _unmatched(_best_two(predictions), labels),
            baseline=_all_ink,
            show=_told_apart,
        ),
        500,
        "1 - mean IoU of each object's mask on test scenes",
        0.008,
        target=0.3,
    ),
)
