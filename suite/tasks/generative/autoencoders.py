"""Networks that rebuild their input from a code."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import scipy

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array, Named
from refbench.reference.models import autoencoders
from refbench.suite import datasets
from refbench.suite.cases import Builder, Case, Draw
from refbench.suite.networks import generating
from refbench.suite.networks.generating import digits, on_digits, on_mixture
from refbench.suite.networks.images import shuffled, with_noise
from refbench.suite.networks.records import ADAM, MOMENTUM, network_task, noisy, run_of, sampling, sizes
from refbench.suite.networks.weights import dense_layers, layer
from refbench.suite.training.recipe import Lesson, Predict, Recipe, recipe


def _mirrored(
    draw: Draw, widths: tuple[int, ...] = (64, 24, 6), tied: bool = False, kernel: tuple[int, ...] = ()
) -> Tree:
    weights: Named = {}
    for depth, (outer, inner) in enumerate(pairwise(widths)):
        weights |= layer(draw, f"encoder{depth}", *kernel, outer, inner, gain=1)
        back = draw.weight(*kernel, inner, outer)
        weights |= {} if tied else {f"decoder{depth}_weight": back.swapaxes(2, 3).copy() if kernel else back}
        weights[f"decoder{depth}_bias"] = draw.normal(outer) / 20
    return {"weights": weights}


def _in_stages(draw: Draw) -> Tree:
    return run_of("", _mirrored, digits, {}, 8).build(draw) | {"noise": np.eye(3, dtype=bool)[[0, 0, 1, 1, 2]]}


def _rebuilding(
    draw: Draw,
    model: Builder,
    score: Callable[[Any, Array], float],
    baseline: Callable[..., tuple[str, float]],
    flat: bool = True,
) -> Lesson:
    """`baseline` takes the training and the test digits."""
    data = datasets.digits().flat if flat else datasets.digits()
    x, held, test = 2 * data.x[:-200] - 1, 2 * data.x[-200:] - 1, 2 * data.test_x - 1
    return Lesson(
        **model(draw),
        batch=shuffled(draw, {"x": x}, 64),
        validation=(held, held),
        test=(test, test),
        score=score,
        baseline=baseline(x.reshape(len(x), -1), test.reshape(len(test), -1)),
    )


def _principal(x: Array, count: int) -> Any:
    from sklearn.decomposition import PCA

    return PCA(count, svd_solver="full").fit(x)


def _squared_error(y: Any, x: Array) -> float:
    return float(np.mean(np.square((y["output"] if isinstance(y, dict) else y) - x)))


def _subspace(draw: Draw) -> Lesson:
    def sine(y: Named, _: Any) -> float:
        spanned = np.linalg.svd(y["output"] - y["output"].mean(0), full_matrices=False)[2][:3]
        return float(np.sin(scipy.linalg.subspace_angles(spanned.T, right.T).max()))

    right = _principal(datasets.digits().flat.x[:-200], 3).components_
    chance = sine({"output": draw.normal(9, 3) @ draw.normal(3, 64)}, None)
    return _rebuilding(draw, partial(_mirrored, widths=(64, 3)), sine, lambda *_: ("a random subspace", chance))


def _against_pca(name: str, model: Builder, code: int, flat: bool = True, greedy: bool = False) -> Recipe:
    def baseline(x: Array, test: Array) -> tuple[str, float]:
        pca = _principal(x, code)
        return f"PCA with as many components, {code}", _squared_error(pca.inverse_transform(pca.transform(test)), test)

    def lesson(draw: Draw) -> Lesson:
        plain = _rebuilding(draw, model, _squared_error, baseline, flat)
        return with_noise(plain, lambda step: np.arange(3) == min(step // 750, 2)) if greedy else plain

    return recipe(name, lesson, _QUICKLY, 3000, "test mean squared error", looks=12, download=False)


def _cooling(step: int) -> float:
    return 0.01 * min(1, 2 - step / 1500)


_QUICKLY = ADAM | {"learning_rate": 0.005}
_images, _stacked = partial(digits, flat=False), partial(_mirrored, widths=(64, 96, 6))
_convolutional = partial(_mirrored, widths=(1, 4, 2), kernel=(4, 4))
_large = partial(_mirrored, widths=(784, 256, 32)), partial(digits, size=28), 128

autoencoder = network_task(
    autoencoders.AUTOENCODER,
    "dense conv2d conv_transpose2d swish mse",
    (
        *sizes(_mirrored, digits, ADAM, large=_large),
        run_of("linear", partial(_mirrored, widths=(64, 3)), digits, MOMENTUM, 8),
        run_of("tied", partial(_mirrored, tied=True), digits, MOMENTUM, 8),
        run_of("convolutional", _convolutional, _images, MOMENTUM, 8),
        Case("greedy", _in_stages),
    ),
    _against_pca("stacked", _stacked, 6),
    recipe(
        "linear",
        _subspace,
        ADAM,
        3000,
        "sine of the widest angle to the subspace of scikit-learn's PCA",
        target=0.05,
        rate=_cooling,
        download=False,
    ),
    _against_pca("tied", partial(_stacked, tied=True), 6),
    _against_pca("convolutional", partial(_convolutional, widths=(1, 32, 2)), 8, flat=False),
    _against_pca("greedy", _stacked, 6, greedy=True),
)


def _normal(draw: Draw, batch: int, done: float = 0.0, size: int = 64) -> Array:
    return draw.normal(batch, size)


def _kept(draw: Draw, batch: int) -> Array:
    return draw.rng.random((batch, 64)) > 0.3


def _denoising(corruption: str) -> Recipe:
    noise = _normal if corruption == "gaussian" else _kept

    def lesson(draw: Draw) -> Lesson:
        def spoilt(x: Array) -> Array:
            return x + 0.3 * noise(draw, len(x)) if corruption == "gaussian" else x * noise(draw, len(x)) / 0.7

        plain = _rebuilding(draw, partial(_mirrored, widths=(64, 128, 48)), _squared_error, lambda *_: ("", 0))
        held, test = ((spoilt(x), x) for x, _ in (plain.validation, plain.test))
        baseline = "the corrupted input itself", _squared_error(*test)
        return replace(with_noise(plain, lambda step: noise(draw, 64)), validation=held, test=test, baseline=baseline)

    return recipe(
        corruption,
        lesson,
        ADAM | {"corruption": corruption},
        3000,
        "mean squared error against the clean test digits",
        target=0.045 if corruption == "gaussian" else 0.1,  # clipping or rescaling the input would beat the baseline
        download=False,
    )


denoising_autoencoder = network_task(
    autoencoders.DENOISING,
    "dense swish mse",
    (
        *sizes(
            _mirrored,
            noisy(digits, _normal),
            MOMENTUM,
            large=(_large[0], noisy(_large[1], partial(_normal, size=784)), 128),
        ),
        run_of("dropout", _mirrored, noisy(digits, _kept), MOMENTUM | {"corruption": "dropout"}, 8),
    ),
    _denoising("gaussian"),
    _denoising("dropout"),
)


def _dense_or_blurred(y: Named, x: Array) -> float:
    return max(float(y["code"].mean()), _squared_error(y, x) / float(x.var(0).mean()))


def _sparse(penalty: str, strength: float) -> Recipe:
    model = partial(_mirrored, widths=(64, 128))
    lesson = partial(_rebuilding, model=model, score=_dense_or_blurred, baseline=lambda *_: ("the mean digit", 1.0))
    metric = "the larger of the code's mean activity and the share of the variance that is lost"
    return recipe(
        penalty,
        lesson,
        _QUICKLY | {"penalty": penalty, "strength": strength},
        3000,
        metric,
        target=0.11,
        download=False,
    )


_wide = partial(_mirrored, widths=(64, 80))
sparse_autoencoder = network_task(
    autoencoders.SPARSE,
    "dense sigmoid mse",
    (
        *sizes(
            _wide, digits, MOMENTUM | {"strength": 0.5}, large=(partial(_mirrored, widths=(784, 1024)), *_large[1:])
        ),
        run_of("l1", _wide, digits, MOMENTUM | {"penalty": "l1", "strength": 0.5}, 8),
    ),
    _sparse("kl", 0.5),
    _sparse("l1", 0.1),
)


def _variational(draw: Draw, features: int = 64, hidden: tuple[int, ...] = (24,), size: int = 4) -> Tree:
    encoder = dense_layers(draw, features, *hidden, 2 * size, gain=0.7, prefix="encoder")
    return {"weights": encoder | dense_layers(draw, size, *hidden, features, gain=1, prefix="decoder")}


def _between_digits(draw: Draw, predict: Predict) -> list[dict[str, Any]]:
    ends = predict(2 * datasets.digits().flat.test_x[:8] - 1, encode=True)
    return [generating.interpolations(predict, ends.reshape(4, 2, -1))]


_two, _four, _eight, _many = (partial(_normal, size=size) for size in (2, 4, 8, 32))

vae = network_task(
    autoencoders.VAE,
    "dense swish mse",
    (
        *sizes(
            _variational,
            noisy(digits, _four),
            ADAM,
            large=(partial(_variational, features=784, hidden=(400,), size=32), noisy(_large[1], _many), 128),
            predict=False,
        ),
        sampling("sample", _variational, _four),
        sampling("encode", _variational, _normal, encode=True),
    ),
    on_digits(
        autoencoders.VAE,
        partial(_variational, hidden=(128, 128), size=8),
        _eight,
        _eight,
        ADAM,
        4000,
        _between_digits,
    ),
    on_mixture(
        autoencoders.VAE,
        partial(_variational, features=2, hidden=(64, 64), size=2),
        _two,
        _two,
        ADAM | {"learning_rate": 0.01, "deviation": 0.15},
        12000,
    ),
)
