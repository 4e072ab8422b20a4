"""Forecasting."""

from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.models import forecasters
from refbench.suite import datasets
from refbench.suite.cases import Builder, Draw
from refbench.suite.networks.images import shuffled
from refbench.suite.networks.records import ADAM, MOMENTUM, network_task, run_of, sizes
from refbench.suite.networks.weights import layer, merged, recurrent
from refbench.suite.training import samples
from refbench.suite.training.recipe import Lesson, Predict, Recipe, recipe

_SARIMA, _LINEAR = 32040.72, 37866
"""Géron's errors for the same days, and for a linear model on a few more."""


def _windows(
    draw: Draw, batch: int, length: int = 14, features: int = 1, horizon: int = 1, every_time: bool = False
) -> Tree:
    """Noisy weekly cycles, large enough that some errors are beyond Huber's bend."""
    days = np.arange(length + horizon)[:, None] + draw.integers(7, batch, 1, features)
    series = 2 * np.sin(2 * np.pi * days / 7) + draw.normal(*days.shape) / 2
    ahead = np.lib.stride_tricks.sliding_window_view(series[:, 1:, 0], horizon, axis=1)
    return {"x": series[:, :length], "labels": ahead if every_time else ahead[:, -1]}


def _forecaster(
    draw: Draw, cell: str = "rnn", features: int = 1, size: int = 8, horizon: int = 1, filters: int = 0
) -> Tree:
    weights = recurrent(draw, "recurrent", cell, filters or features, size) | layer(
        draw, "head", size, horizon, gain=0.5
    )
    return {"weights": weights | (layer(draw, "conv", 4, features, filters) if filters else {})}


def _riding(draw: Draw, model: Builder, features: int = 1, horizon: int = 1, every_time: bool = False) -> Lesson:
    """Rail boardings from the last 56 days, in millions. With 5 features, also from the buses and the next day's type.

    It learns from 2016 to 2018. It is validated on March to May 2015, and tested on those months of 2019.
    """
    data = datasets.ridership()
    tomorrow = np.roll(data["day_type"], -1)[:, None] == ["A", "U", "W"]
    table, dates = np.column_stack([data["rail"] / 1e6, data["bus"] / 1e6, tomorrow])[:, :features], data["date"]

    def between(first: str, last: str) -> Array:
        return np.flatnonzero((dates >= np.datetime64(first)) & (dates <= np.datetime64(last)))

    def examples(days: Array) -> Tree:
        seen = days[:, None] + np.arange(-56, 0)
        ahead = table[seen[..., None] + 1 + np.arange(horizon), 0]
        return {"x": table[seen], "labels": ahead if every_time else ahead[:, -1]}

    def error(predictions: Array, labels: Array) -> float:
        return float(1e6 * np.abs(predictions - labels)[:, -1 if every_time else slice(None)].mean())

    def show(predict: Predict) -> list[dict[str, Any]]:
        next_day = (y[:, -1, 0] if every_time else y[:, 0] for y in (test["labels"], predict(test["x"])))
        return [
            samples.series(
                "Rail boardings in millions, March to May 2019",
                **dict(zip(("actual", "forecast"), next_day, strict=True)),
            )
        ]

    past, days = between("2016-02-26", "2018-12-17"), between("2019-03-01", "2019-05-31")
    validation, test = examples(between("2015-03-01", "2015-05-31")), examples(days)
    last_week = table[days[:, None] - 7 + np.arange(horizon) % 7, 0] - table[days[:, None] + np.arange(horizon), 0]
    return Lesson(
        **model(draw),
        batch=shuffled(draw, examples(past), 32),
        validation=(validation["x"], validation["labels"]),
        test=(test["x"], test["labels"]),
        score=error,
        baseline=("the same weekday of the last known week", 1e6 * np.abs(last_week).mean()),
        show=show,
    )


def _on_ridership(
    name: str, model: Builder, options: dict[str, Any], steps: int, target: float | None = None, **shape: Any
) -> Recipe:
    lesson = partial(_riding, model=partial(model, **{k: v for k, v in shape.items() if k != "every_time"}), **shape)
    rate = options["learning_rate"]
    return recipe(
        name,
        lesson,
        options,
        steps,
        "test MAE in boardings",
        target=target,
        looks=60,
        patience=25,
        rate=lambda step: rate * max(1 - step / steps, 0.02),
    )


_wide, _FAST = partial(_forecaster, size=32), ADAM | {"learning_rate": 0.005}
rnn_forecaster = network_task(
    forecasters.RNN_FORECASTER,
    "rnn lstm gru conv1d dense relu huber",
    (
        *sizes(
            _forecaster,
            _windows,
            MOMENTUM,
            large=(
                partial(_forecaster, cell="lstm", features=5, size=256),
                partial(_windows, length=112, features=5),
                64,
            ),
            cell="lstm",
        ),
        run_of(
            "convolution",
            partial(_forecaster, cell="gru", features=5, horizon=4, filters=6),
            partial(_windows, features=5, horizon=4),
            MOMENTUM | {"cell": "gru"},
            8,
        ),
    ),
    _on_ridership("multivariate", _wide, _FAST, 4000, _SARIMA, features=5),
    _on_ridership("one_step", _wide, _FAST, 4000, _LINEAR),
    _on_ridership(
        "two_weeks",
        partial(_wide, cell="gru", filters=32),
        _FAST | {"cell": "gru"},
        3000,
        40000,
        features=5,
        horizon=14,
    ),
)


def _tcn(draw: Draw, features: int = 2, width: int = 6, levels: int = 3, horizon: int = 1) -> Tree:
    names = (f"block{level}_{part}" for level in range(levels) for part in ("first", "second"))
    weights = merged(layer(draw, name, 3, width, width, gain=0.8) for name in names)
    return {
        "weights": weights
        | layer(draw, "widen", features, width, gain=1)
        | layer(draw, "head", width, horizon, gain=0.3)
    }


_throughout = partial(_windows, features=2, every_time=True)
tcn = network_task(
    forecasters.TCN,
    "conv1d dense relu huber",
    sizes(_tcn, _throughout, MOMENTUM, large=(partial(_tcn, width=64, levels=6), partial(_throughout, length=256), 32)),
    _on_ridership("ridership", partial(_tcn, width=16), _FAST, 1500, _SARIMA, features=5, every_time=True),
)
