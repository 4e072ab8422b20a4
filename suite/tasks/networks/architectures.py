"""Classifiers of images."""

import math
from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.models import capsules, classifiers, residual, transformers
from refbench.suite import datasets, pretrained
from refbench.suite.cases import Builder, Case, Draw
from refbench.suite.networks.images import ERROR_RATE, classifying, digits
from refbench.suite.networks.records import ADAM, MOMENTUM, network_task, run_of, sizes
from refbench.suite.networks.weights import blocks, conv_layers, dense_layers, layer, merged, norm
from refbench.suite.training.recipe import Recipe, recipe

_CONVOLUTIONAL = "conv2d dense relu max_pool cross_entropy"


def _on_mnist(
    model: Builder, steps: int, target: float, batch: int = 64, rate: float = 0.003, flat: bool = False, **options: Any
) -> Recipe:
    lesson = partial(classifying, model=model, batch=batch, flat=flat, held=1000)
    return recipe(
        "mnist",
        lesson,
        ADAM | options,
        steps,
        ERROR_RATE,
        target=target,
        rate=lambda step: rate * max(1 - step / steps, 0.02),
        looks=10,
    )


def _lenet(draw: Draw, size: int = 28) -> Tree:
    features = 16 * ((size // 2 - 4) // 2) ** 2
    return {"weights": conv_layers(draw, "conv", (5, 5), 1, 6, 16) | dense_layers(draw, features, 120, 84, 10, gain=1)}


lenet = network_task(
    classifiers.LENET,
    "conv2d dense tanh avg_pool cross_entropy",
    sizes(partial(_lenet, size=16), partial(digits, size=16), MOMENTUM, large=(_lenet, partial(digits, size=28), 128)),
    _on_mnist(_lenet, 3000, 0.015),
)


def _vgg(
    draw: Draw,
    stages: tuple[tuple[int, ...], ...],
    kernels: tuple[int, ...],
    features: int,
    hidden: int,
    channels: int = 1,
) -> Tree:
    """`stages` lists each convolution's channels, and `kernels` each stage's size of kernel."""
    weights = dense_layers(draw, features, hidden, hidden, 10, gain=1)
    for index, (stage, kernel) in enumerate(zip(stages, kernels, strict=True)):
        weights |= conv_layers(draw, f"stage{index}_conv", [kernel] * len(stage), channels, *stage)
        channels = stage[-1]
    return {"weights": weights}


_vgg11 = partial(
    _vgg,
    stages=((64,), (128,), (256, 256), (512, 512), (512, 512)),
    kernels=(3,) * 5,
    features=512,
    hidden=512,
    channels=3,
)
_alexnet = partial(_vgg, stages=((4,), (6,), (8, 8, 6)), kernels=(11, 5, 3), features=6, hidden=16)
_GENTLE = MOMENTUM | {"learning_rate": 0.01}
vgg = network_task(
    classifiers.VGG,
    _CONVOLUTIONAL,
    (
        *sizes(
            partial(_vgg, stages=((4, 4), (8, 8)), kernels=(3, 3), features=32, hidden=16),
            digits,
            _GENTLE,
            large=(_vgg11, partial(digits, size=32, channels=3), 16),
        ),
        run_of("alexnet", _alexnet, partial(digits, size=60), _GENTLE | {"stride": 4, "pool": 3}, 4),
    ),
    _on_mnist(partial(_vgg, stages=((8, 8), (16, 16), (32,)), kernels=(3, 3, 3), features=288, hidden=64), 600, 0.03),
)


def _inception(draw: Draw, width: int = 4, channels: int = 1, modules: int = 2) -> Tree:
    weights, inputs = layer(draw, "stem", 5, 5, channels, 2 * width), 2 * width
    for index in range(modules):
        name, width = f"module{index}", width * (2 if index else 1)
        for part, outputs in ("one", width), ("reduce3", width), ("reduce5", width // 2), ("pool", width // 2):
            weights |= layer(draw, f"{name}_{part}", 1, 1, inputs, outputs)
        weights |= layer(draw, f"{name}_three", 3, 3, width, 2 * width) | layer(
            draw, f"{name}_five", 5, 5, width // 2, width // 2
        )
        inputs = 4 * width
    return {"weights": weights | layer(draw, "head", inputs, 10, gain=1)}


inception = network_task(
    classifiers.INCEPTION,
    _CONVOLUTIONAL,
    sizes(
        _inception,
        partial(digits, size=12),
        MOMENTUM,
        large=(partial(_inception, width=32, channels=3, modules=3), partial(digits, size=32, channels=3), 32),
    ),
    _on_mnist(partial(_inception, width=8, modules=3), 700, 0.03, rate=0.006),
)


def _resnet(draw: Draw, widths: tuple[int, ...] = (4, 8), depth: int = 1, kernel: int = 3, channels: int = 1) -> Tree:
    shapes, inputs = {"stem": (kernel, kernel, channels, widths[0])}, widths[0]
    for stage, block in np.ndindex(len(widths), depth):
        name, width = f"stage{stage}_block{block}", widths[stage]
        shapes |= {f"{name}_first": (3, 3, inputs, width), f"{name}_second": (3, 3, width, width)}
        shapes |= {f"{name}_shortcut": (1, 1, inputs, width)} if stage and not block else {}
        inputs = width
    weights, state = layer(draw, "head", inputs, 10, gain=1), dict[str, Array]()
    for name, shape in shapes.items():
        scale, shift = norm(draw, name, shape[3]).values()
        weights |= {f"{name}_weight": draw.weight(*shape), f"{name}_scale": scale, f"{name}_shift": shift}
        state |= {f"{name}_mean": draw.normal(shape[3]) / 10, f"{name}_variance": draw.rng.uniform(0.5, 1.5, shape[3])}
    return {"weights": weights, "state": state}


def _pretrained(draw: Draw) -> Tree:
    weights, state = pretrained.resnet18()
    crops = np.stack([datasets.photo()[100:324, left : left + 224] for left in (60, 400)])
    return {"weights": weights, "x": pretrained.as_imagenet(crops), "state": state}


_resnet18 = partial(_resnet, widths=(64, 128, 256, 512), depth=2, kernel=7, channels=3)
resnet = network_task(
    residual.RESNET,
    f"{_CONVOLUTIONAL} batch_norm",
    (
        *sizes(
            _resnet, partial(digits, size=16), MOMENTUM, large=(_resnet18, partial(digits, size=64, channels=3), 16)
        ),
        Case("resnet18", _pretrained, {"predict": True}, items=2, download=True),
    ),
    _on_mnist(partial(_resnet, widths=(16, 32), depth=2, kernel=5), 700, 0.025, rate=0.005),
)


def _vit(draw: Draw, size: int = 8, patch: int = 4, width: int = 32, depth: int = 2, channels: int = 1) -> Tree:
    weights = layer(draw, "patches", patch, patch, channels, width, gain=1) | blocks(draw, "block", depth, width)
    weights |= {"class_token": draw.normal(width) / 2, "positions": draw.normal((size // patch) ** 2 + 1, width) / 2}
    return {"weights": weights | norm(draw, "final_norm", width) | layer(draw, "head", width, 10, gain=1)}


vision_transformer = network_task(
    transformers.VISION_TRANSFORMER,
    "conv2d dense gelu layer_norm attention positional_encoding cross_entropy",
    sizes(
        _vit,
        digits,
        _GENTLE,
        large=(partial(_vit, size=32, width=192, depth=6, channels=3), partial(digits, size=32, channels=3), 16),
        heads=3,
    ),
    _on_mnist(partial(_vit, size=28, patch=7), 1500, 0.06),
)


def _capsules(draw: Draw, size: int = 12, kernel: int = 3, channels: int = 8, kinds: int = 2, width: int = 4) -> Tree:
    primary = kinds * ((size - 2 * kernel + 1) // 2 + 1) ** 2
    weights = conv_layers(draw, "conv", (kernel, kernel), 1, channels, kinds * width)
    return {
        "weights": weights
        | {"votes_weight": draw.normal(primary, width, 10, 2 * width) * 3 / math.sqrt(primary * width)}
    }


_mnist_capsules = partial(_capsules, size=28, kernel=9, width=8)
capsule_network = network_task(
    capsules.CAPSULE_NETWORK,
    "conv2d relu matmul softmax",
    sizes(
        _capsules,
        partial(digits, size=12),
        MOMENTUM | {"learning_rate": 0.5},
        large=(partial(_mnist_capsules, channels=256, kinds=32), partial(digits, size=28), 8),
    ),
    _on_mnist(partial(_mnist_capsules, channels=8, kinds=2), 500, 0.04, batch=32, rate=0.01),
)


def _ode(draw: Draw, features: int = 64, width: int = 16) -> Tree:
    shapes = {
        "encoder": (features, width),
        "field0": (width, 2 * width),
        "field1": (2 * width, width),
        "head": (width, 10),
    }
    weights = merged(layer(draw, name, *shape, gain=1) for name, shape in shapes.items())
    return {"weights": weights | {"time_weight": draw.normal(2 * width) / 2}}


neural_ode = network_task(
    residual.NEURAL_ODE,
    "dense tanh cross_entropy",
    sizes(
        _ode,
        partial(digits, flat=True),
        MOMENTUM,
        large=(partial(_ode, features=784, width=128), partial(digits, size=28, flat=True), 128),
        intervals=8,
    ),
    _on_mnist(partial(_ode, features=784, width=48), 2000, 0.05, flat=True),
)
