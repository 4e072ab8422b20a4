"""The MLP and the CNN, with the MNIST ladder of the Uppsala SML lab and of Görner's TensorFlow without a PhD."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Named
from refbench.reference.models import classifiers
from refbench.reference.models.network import Network
from refbench.reference.tape import Tape
from refbench.suite import datasets
from refbench.suite.cases import Builder, Case, Draw
from refbench.suite.networks.images import ERROR_RATE, classifying, error_rate, with_noise
from refbench.suite.networks.records import ADAM, network_task
from refbench.suite.networks.weights import conv_layers, dense_layers, truncated
from refbench.suite.tables.real import DIABETES
from refbench.suite.task import Quality, Task
from refbench.suite.training.recipe import Lesson, Recipe, recipe

_FIVE = 200, 100, 60, 30
_SGD = {"learning_rate": 0.5}


def _batches(draw: Draw, data: datasets.Split, steps: int, batch: int) -> Tree:
    rows = draw.integers(len(data.x), steps, batch)
    return {"x": data.x[rows], "labels": data.y[rows]}


def _mlp(draw: Draw, hidden: tuple[int, ...], steps: int = 20, batch: int = 100, data: Any = datasets.digits) -> Tree:
    return _batches(draw, data().flat, steps, batch) | {"weights": dense_layers(draw, data().x[0].size, *hidden, 10)}


def _cnn_weights(
    draw: Draw, size: int, channels: tuple[int, ...] = (4, 8, 12), kernels: tuple[int, ...] = (5, 5, 4)
) -> Named:
    """With 200 dense units, for the default strides 1-2-2."""
    return conv_layers(draw, "conv", kernels, 1, *channels) | dense_layers(
        draw, channels[-1] * (size // 4) ** 2, 200, 10
    )


def _cnn(draw: Draw, steps: int = 20, batch: int = 100, data: Any = datasets.digits) -> Tree:
    return _batches(draw, data(), steps, batch) | {"weights": _cnn_weights(draw, data().x.shape[1])}


def _with_dropout_and_decay(draw: Draw) -> Tree:
    return _cnn(draw, 5, 13) | {"noise": draw.rng.random((5, 13, 200)) < 0.75, "schedule": 0.5 ** np.arange(5)}


def _xor(draw: Draw) -> Tree:
    x, labels = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    return {"weights": dense_layers(draw, 2, 8, 2), "x": np.stack([x] * 20), "labels": np.stack([labels] * 20)}


def _regression(draw: Draw) -> Tree:
    batches = _batches(draw, DIABETES.data, 20, 37)
    return {"weights": dense_layers(draw, 10, 16, 1), "x": batches["x"], "labels": batches["labels"][..., None] / 100}


def _mixed_digits() -> datasets.Split:
    """They come writer by writer, so the last would be no fair sample to validate on."""
    data = datasets.digits()
    order = np.random.default_rng(0).permutation(len(data.x))
    return replace(data, x=data.x[order], y=data.y[order])


def _decay(step: int) -> float:
    return 0.0001 + 0.003 * math.exp(-step / 2000)


def _rung(
    name: str,
    weights: Callable[[Draw], Named],
    options: dict[str, Any],
    accuracy: float | None,
    dropout: bool = False,
    **more: Any,
) -> Recipe:
    """10,000 batches of 100. Before a ReLU the biases start at 0.1."""

    def lesson(draw: Draw) -> Lesson:
        start = truncated(draw, weights(draw), 0.0 if options.get("activation") == "sigmoid" else 0.1)
        plain = classifying(draw, lambda _: {"weights": start}, flat="conv0_weight" not in start)
        return with_noise(plain, lambda step: draw.rng.random((100, 200)) < 0.75) if dropout else plain

    return recipe(name, lesson, options, 10_000, ERROR_RATE, target=accuracy and round(1 - accuracy / 100, 4), **more)


def _layers(*widths: int) -> Callable[[Draw], Named]:
    return lambda draw: dense_layers(draw, *widths)


def _model(weights: Callable[[Draw], Named]) -> Builder:
    return lambda draw: {"weights": weights(draw)}


def _task(network: Network, ops: str, build: Builder, more: list[Case], *recipes: Recipe) -> Task:
    """`build` makes the network that is timed and scored."""

    def score(fitted: Tree) -> float:
        weights = {name.removeprefix("weights."): value for name, value in fitted.items()}
        data = datasets.digits() if "conv0_weight" in weights else datasets.digits().flat
        logits = network.predict(Tape(), weights, data.test_x)
        return error_rate(logits, data.test_y) if np.isfinite(logits).all() else 1.0

    timed = (
        Case("digits", build, ADAM, items=100),
        Case("mnist", partial(build, data=datasets.mnist), ADAM, items=100, download=True),
    )
    quality = Quality(
        "test error rate on digits after 200 steps",
        Case("digits", partial(build, steps=200), ADAM | {"trace": False}),
        score,
    )
    return network_task(network, f"{ops} cross_entropy", (*more, *timed), *recipes, quality=quality, headline=True)


_SIGMOID = _SGD | {"activation": "sigmoid"}
mlp = _task(
    classifiers.MLP,
    "dense relu sigmoid",
    partial(_mlp, hidden=_FIVE),
    [
        Case("digits_linear", partial(_mlp, hidden=(), batch=37), _SGD),
        Case("digits_sigmoid", partial(_mlp, hidden=(33,), batch=37), _SIGMOID),
        Case("xor", _xor, _SIGMOID),
        Case("regression", _regression, {"learning_rate": 0.02, "momentum": 0.9, "regression": True}),
    ],
    recipe(
        "digits",
        partial(classifying, model=_model(_layers(64, 100, 10)), load=_mixed_digits, flat=True, held=250),
        ADAM,
        1000,
        ERROR_RATE,
        target=0.05,
        download=False,
    ),
    _rung("softmax", _layers(784, 10), _SGD, 91.5),
    _rung("sigmoid2", _layers(784, 200, 10), _SIGMOID, 96),
    _rung("sigmoid5", _layers(784, *_FIVE, 10), _SIGMOID, None),
    _rung("relu5", _layers(784, *_FIVE, 10), _SGD, 97.3),
    _rung("relu5_adam", _layers(784, *_FIVE, 10), ADAM, 97.3),
    recipe(
        "fashion",
        partial(classifying, model=_model(_layers(784, 256, 128, 100, 10)), load=datasets.fashion_mnist, flat=True),
        {"optimizer": "adam"},
        6000,
        ERROR_RATE,
        target=0.127,
        rate=lambda step: _decay(step) / 2,
    ),
)
_usual = partial(_cnn_weights, size=28)
cnn = _task(
    classifiers.CNN,
    "conv2d dense relu",
    _cnn,
    [
        Case("digits_sgd", partial(_cnn, batch=13), {"learning_rate": 0.05}),
        Case("digits_dropout", _with_dropout_and_decay, {"learning_rate": 0.05}),
    ],
    recipe(
        "digits",
        partial(classifying, model=_model(partial(_cnn_weights, size=8)), load=_mixed_digits, held=250),
        ADAM,
        500,
        ERROR_RATE,
        target=0.05,
        download=False,
    ),
    _rung("adam", _usual, ADAM, 98.3),
    _rung("decay", _usual, {"optimizer": "adam"}, 98.7, rate=_decay),
    _rung("dropout", _usual, {"optimizer": "adam"}, 98.8, dropout=True, rate=_decay),
    _rung(
        "wide",
        partial(_usual, channels=(6, 12, 24), kernels=(6, 5, 4)),
        {"optimizer": "adam"},
        99.1,
        dropout=True,
        rate=_decay,
    ),
)
