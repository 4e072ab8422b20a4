"""Adapting, shrinking and explaining a network."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array, Named
from refbench.reference.models import reuse
from refbench.suite import datasets
from refbench.suite.cases import Case, Draw
from refbench.suite.networks import images
from refbench.suite.networks.images import ERROR_RATE, classifying, digits, error_rate, shuffled, with_noise
from refbench.suite.networks.records import ADAM, MOMENTUM, network_task, sizes
from refbench.suite.networks.weights import conv_layers, dense_layers
from refbench.suite.training import samples
from refbench.suite.training.recipe import Lesson, Predict, recipe


def _convolutional(draw: Draw, size: int = 8, width: int = 4) -> Tree:
    weights = conv_layers(draw, "conv", (5, 3), 1, width, 2 * width)
    return {"weights": weights | dense_layers(draw, 2 * width * (size // 4) ** 2, 8 * width, 10)}


def _dense(draw: Draw, features: int = 64, hidden: tuple[int, ...] = (24, 16)) -> Tree:
    return {"weights": dense_layers(draw, features, *hidden, 10)}


def _switched(case: Case) -> Case:
    """Its `noise` is False for the first half of the steps, and then True."""

    def build(draw: Draw) -> Tree:
        inputs = case.build(draw)
        return inputs | ({"noise": np.arange(len(inputs["x"])) >= len(inputs["x"]) // 2} if "labels" in inputs else {})

    return replace(case, build=build)


def _transferring(draw: Draw) -> Lesson:
    """1,000 steps on the digits 0 to 4. Then 50 examples of each of 5 to 9: 250 steps frozen, and the rest thawed."""
    data = datasets.mnist()
    old, new = np.flatnonzero(data.y < 5), np.flatnonzero(data.y >= 5)
    few = np.concatenate(
        [draw.rng.choice(new[:-1000][data.y[new[:-1000]] == digit], 50, replace=False) for digit in range(5, 10)]
    )
    before, after = (shuffled(draw, {"x": data.x[rows], "labels": data.y[rows]}, 50) for rows in (old, few))
    test = data.test_x[data.test_y >= 5], data.test_y[data.test_y >= 5]
    return Lesson(
        **_convolutional(draw, 28, 8),
        batch=lambda step: (before if step < 1000 else after)(step) | {"noise": np.array(not 1000 <= step < 1250)},
        validation=(data.x[new[-1000:]], data.y[new[-1000:]]),
        test=test,
        score=error_rate,
        baseline=("the nearest mean of the same examples", images.nearest_mean_error(data.x[few], data.y[few], *test)),
    )


transfer_learning = network_task(
    reuse.TRANSFER_LEARNING,
    "conv2d dense relu cross_entropy",
    # With momentum, frozen layers would coast on.
    map(
        _switched,
        sizes(
            _convolutional,
            digits,
            {"learning_rate": 0.05},
            large=(partial(_convolutional, size=28, width=32), partial(digits, size=28), 128),
            predict=False,
        ),
    ),
    recipe(
        "mnist",
        _transferring,
        {"learning_rate": 0.05},
        1500,
        "test error rate on the digits 5 to 9",
        target=0.11,
        looks=12,
    ),
)

_flat_digits, _lenet300 = partial(digits, flat=True), partial(_dense, features=784, hidden=(300, 100))
_large = _lenet300, partial(_flat_digits, size=28), 128


def _pruning(draw: Draw) -> Lesson:
    return with_noise(classifying(draw, _lenet300, flat=True), lambda step: np.array(step >= 750))


pruning = network_task(
    reuse.PRUNING,
    "dense relu top_k cross_entropy",
    map(_switched, sizes(_dense, _flat_digits, {"learning_rate": 0.05, "sparsity": 0.6}, large=_large)),
    recipe("mnist", _pruning, ADAM | {"learning_rate": 0.001}, 1500, ERROR_RATE, target=0.04, looks=10),
)


def _beside_another(draw: Draw, x: Array) -> Array:
    """Each digit at half its size, with one that does not matter on its right."""
    small = images.halved(x)
    return np.concatenate([small, small[draw.rng.permutation(len(x))]], axis=2).reshape(len(x), -1)


def _share_on_the_right(predictions: Named, _: Any) -> float:
    sizes = np.abs(predictions["integrated_gradients"]).reshape(-1, 14, 28)
    return float(np.mean(sizes[..., 14:].sum((1, 2)) / sizes.sum((1, 2))))


def _explaining(draw: Draw) -> Lesson:
    data = datasets.mnist()
    x, test = _beside_another(draw, data.x), _beside_another(draw, data.test_x[:1000])

    def show(predict: Predict) -> list[dict[str, Any]]:
        credit = predict(test[:6])["integrated_gradients"]
        credit = (credit / np.abs(credit).max(1, keepdims=True)).reshape(-1, 14, 28, 1)
        colours = np.maximum(credit, 0) * (1, 0.6, 0) + np.maximum(-credit, 0) * (0, 0.6, 1)
        return [
            samples.pictures(
                "The left digit's class: for in orange, against in blue", test[:6].reshape(-1, 14, 28, 1), colours
            )
        ]

    return Lesson(
        **_dense(draw, 392, (64,)),
        batch=shuffled(draw, {"x": x[:-250], "labels": data.y[:-250]}, 100),
        validation=(x[-250:], None),
        test=(test, None),
        score=_share_on_the_right,
        baseline=("crediting the ink itself", _share_on_the_right({"integrated_gradients": test}, None)),
        show=show,
    )


attribution = network_task(
    reuse.ATTRIBUTION,
    "dense softplus cross_entropy",
    sizes(_dense, _flat_digits, MOMENTUM, large=_large),
    recipe(
        "mnist",
        _explaining,
        ADAM,
        2000,
        "share of the credit that goes to a digit beside the one classified",
        target=0.3,
        looks=10,
    ),
)
