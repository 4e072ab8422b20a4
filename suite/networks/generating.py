"""Lessons in making samples, and the scores of samples. Digits are rows or images of values from -1 to 1."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
import scipy

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.models.network import Network, configured
from refbench.reference.tape import Tape
from refbench.suite import datasets
from refbench.suite.cases import Builder, Draw
from refbench.suite.networks.images import shuffled
from refbench.suite.training import samples
from refbench.suite.training.recipe import Lesson, Predict, Recipe, recipe

Inputs: TypeAlias = Callable[[Draw, int], Any]
"""What so many samples are made from."""
Noise: TypeAlias = Callable[[Draw, int, float], Any]
"""What a training step takes beside so many examples, given how much of the training is done."""
Show: TypeAlias = Callable[[Draw, Predict], list[dict[str, Any]]]

_MODES = 2 * np.stack([f(np.arange(8) * np.pi / 4) for f in (np.cos, np.sin)], axis=1)
_DEVIATION = 0.1
_SAMPLES = 1000


def digits(draw: Draw, batch: int, size: int = 8, flat: bool = True) -> Tree:
    pixels = np.arange(size) * 8 // size
    x = 2 * datasets.digits().x[draw.integers(len(datasets.digits().x), batch)][:, pixels][:, :, pixels] - 1
    return {"x": x.reshape(batch, -1) if flat else x}


def mixture(draw: Draw, batch: int) -> Array:
    """Eight Gaussians on a circle, fifteen deviations apart."""
    return _MODES[draw.integers(len(_MODES), batch)] + _DEVIATION * draw.normal(batch, 2)


def shortfall(points: Array, _: Any = None) -> float:
    """What the worst-served mode lacks of its eighth of the samples. A sample counts within three deviations."""
    return float(1 - len(_MODES) * (np.linalg.norm(points[:, None] - _MODES, axis=2) < 3 * _DEVIATION).mean(0).min())


@cache
def reader() -> Any:
    """scikit-learn's network, trained to read the digits."""
    from sklearn.neural_network import MLPClassifier

    data = datasets.digits().flat
    return MLPClassifier((64, 32), learning_rate_init=0.01, random_state=0).fit(2 * data.x - 1, data.y)


def frechet_distance(images: Array, others: Array) -> float:
    """Between Gaussians that are fitted to the reader's last hidden layer."""
    features = [x.reshape(len(x), -1).astype(float).clip(-1, 1) for x in (images, others)]
    for weight, bias in zip(reader().coefs_[:-1], reader().intercepts_[:-1], strict=True):
        features = [np.maximum(x @ weight + bias, 0) for x in features]
    a, b = (x - x.mean(0) for x in features)
    shared = scipy.linalg.svdvals(np.linalg.qr(a).R @ np.linalg.qr(b).R.T).sum() / np.sqrt(len(a) * len(b))
    return float(
        np.square(features[0].mean(0) - features[1].mean(0)).sum() + a.var(0).sum() + b.var(0).sum() - 2 * shared
    )


def as_pictures(x: Array) -> Array:
    return (x.reshape(-1, 8, 8, 1) + 1) / 2


def on_mixture(
    network: Network, model: Builder, noise: Noise, latents: Inputs, options: Tree, steps: int, **more: Any
) -> Recipe:
    def lesson(draw: Draw) -> Lesson:
        def show(predict: Predict) -> list[dict[str, Any]]:
            return [samples.points("Samples", mixture=mixture(draw, 200), model=predict(latents(draw, 400)))]

        start, test = model(draw), latents(draw, 4 * _SAMPLES)
        naive = shortfall(_untrained(network, start, options, test)), shortfall(2**0.5 * draw.normal(4 * _SAMPLES, 2))
        return Lesson(
            **start,
            batch=lambda step: {"x": mixture(draw, 256), "noise": noise(draw, 256, step / steps)},
            validation=(latents(draw, 2 * _SAMPLES), None),
            test=(test, None),
            score=shortfall,
            baseline=("the better of the untrained model and one Gaussian", min(naive)),
            show=show,
        )

    metric = "what the worst-served of eight modes lacks of its share of the samples"
    return _cooled("mixture", lesson, options, steps, metric, target=0.5, **more)


def on_digits(
    network: Network,
    model: Builder,
    noise: Noise,
    latents: Inputs,
    options: Tree,
    steps: int,
    show: Show | None = None,
    flat: bool = True,
) -> Recipe:
    def lesson(draw: Draw) -> Lesson:
        data = datasets.digits().flat if flat else datasets.digits()
        x, held, test = 2 * data.x[:-200] - 1, 2 * data.x[-200:] - 1, 2 * data.test_x - 1
        gaussian = x.mean(0) + x.std(0) * draw.normal(_SAMPLES, *x.shape[1:])
        start, tested, batches = model(draw), latents(draw, _SAMPLES), shuffled(draw, {"x": x}, 64)

        def score(made: Array, real: Array) -> float:
            return frechet_distance(made, real) / frechet_distance(gaussian, real)

        def shown(predict: Predict) -> list[dict[str, Any]]:
            grid = samples.pictures("Samples", *np.split(as_pictures(predict(latents(draw, 48))), 4))
            return [grid, *(show(draw, predict) if show else [])]

        untrained = score(_untrained(network, start, options, tested), test)
        return Lesson(
            **start,
            batch=lambda step: batches(step) | {"noise": noise(draw, 64, step / steps)},
            validation=(latents(draw, _SAMPLES // 2), held),
            test=(tested, test),
            score=score,
            baseline=("the better of the untrained model and that Gaussian", min(untrained, 1)),
            show=shown,
        )

    metric = "Fréchet distance from the test digits, as a share of a per-pixel Gaussian's"
    return _cooled("digits", lesson, options, steps, metric, target=1 / 3)


def interpolations(predict: Predict, ends: Array) -> dict[str, Any]:
    """A row for each pair of latents in `ends` (pairs, 2, size)."""
    shares = np.linspace(0, 1, 12)[:, None]
    made = predict(np.concatenate([first * (1 - shares) + last * shares for first, last in ends]))
    return samples.pictures("Interpolations between two latents", *np.split(as_pictures(made), len(ends)))


def _untrained(network: Network, start: Tree, options: Tree, latents: Any) -> Array:
    return configured(network.predict, {**options, "state": start.get("state")})(Tape(), start["weights"], latents)


def _cooled(name: str, lesson: Callable[[Draw], Lesson], options: Tree, steps: int, metric: str, **more: Any) -> Recipe:
    """The rate falls in a straight line over the second half."""

    def rate(step: int) -> float:
        return float(options["learning_rate"] * min(1, 2 - 2 * step / steps))

    return recipe(name, lesson, options, steps, metric, rate=rate, looks=10, download=False, **more)
