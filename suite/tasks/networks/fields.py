"""A network in place of a solver."""

from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.models import residual
from refbench.suite import datasets
from refbench.suite.cases import Draw
from refbench.suite.networks.images import digits, shuffled
from refbench.suite.networks.records import ADAM, MOMENTUM, network_task, sizes
from refbench.suite.networks.weights import conv_layers, layer
from refbench.suite.training import samples
from refbench.suite.training.recipe import Lesson, Predict, recipe


def _diffused(x: Array, time: float = 0.5) -> Array:
    """The exact solution of du/dt = Δu on the grid, with u held at zero around it."""
    size = x.shape[1]
    rates, modes = np.linalg.eigh(np.eye(size, k=1) + np.eye(size, k=-1) - 2 * np.eye(size))
    spread = modes * np.exp(time * rates) @ modes.T
    return (spread @ x[..., 0] @ spread)[..., None]


def _steps(draw: Draw, batch: int, size: int = 8) -> Tree:
    x = digits(draw, batch, size)["x"]
    return {"x": x, "labels": _diffused(x)}


def _surrogate(draw: Draw, width: int = 4) -> Tree:
    return {
        "weights": conv_layers(draw, "conv", (3, 3), 1, width, width) | layer(draw, "conv2", 3, 3, width, 1, gain=0.1)
    }


def _rmse(predictions: Array, truth: Array) -> float:
    return float(np.sqrt(np.mean(np.square(predictions - truth))))


def _diffusing(draw: Draw) -> Lesson:
    """Digits as patterns of heat, some of which have spread already."""
    data = datasets.digits()
    x = np.concatenate([_diffused(data.x[:-250], time) for time in (0, 0.5, 1.5)])

    def show(predict: Predict) -> list[dict[str, Any]]:
        path = [data.test_x[:1]]
        for _ in range(7):
            path.append(predict(path[-1]))
        exact = [_diffused(path[0], step / 2) for step in range(8)]
        return [
            samples.pictures(
                "Eight states: exact, and rolled out",
                *(np.concatenate(p).repeat(3, 1).repeat(3, 2) for p in (exact, path)),
            )
        ]

    return Lesson(
        **_surrogate(draw, 8),
        batch=shuffled(draw, {"x": x, "labels": _diffused(x)}, 32),
        validation=(data.x[-250:], _diffused(data.x[-250:])),
        test=(data.test_x, _diffused(data.test_x)),
        score=_rmse,
        baseline=("no change", _rmse(data.test_x, _diffused(data.test_x))),
        show=show,
    )


pde_surrogate = network_task(
    residual.PDE_SURROGATE,
    "conv2d swish mse",
    sizes(_surrogate, _steps, MOMENTUM, large=(partial(_surrogate, width=32), partial(_steps, size=64), 16)),
    recipe("digits", _diffusing, ADAM, 1500, "test RMSE of the next state", target=0.02, looks=10, download=False),
)
