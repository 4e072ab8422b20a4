"""Models that sample in many small steps."""

from functools import partial

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.models import iterative
from refbench.suite.cases import Draw
from refbench.suite.networks.generating import digits, on_digits, on_mixture
from refbench.suite.networks.records import ADAM, MOMENTUM, network_task, noisy, sampling, sizes
from refbench.suite.networks.weights import dense_layers, layer, merged

_LEVELS = 50
_large_digits = partial(digits, size=28)


def _path(draw: Draw, batch: int, done: float = 0.0, steps: int = 6, features: int = 64) -> Array:
    return draw.normal(batch, 1 + steps, features)


def _energies(draw: Draw, features: int = 64, hidden: tuple[int, ...] = (24, 16)) -> Tree:
    """A last bias would cancel."""
    weights = dense_layers(draw, features, *hidden, 1, gain=1, prefix="energy")
    return {"weights": {name: weight for name, weight in weights.items() if name != f"energy{len(hidden)}_bias"}}


_long, _planar = partial(_path, steps=20), partial(_path, steps=20, features=2)

energy_model = network_task(
    iterative.ENERGY_MODEL,
    "dense swish",
    (
        *sizes(
            _energies,
            noisy(digits, _path),
            MOMENTUM | {"learning_rate": 0.01},
            large=(
                partial(_energies, features=784, hidden=(256, 256)),
                noisy(_large_digits, partial(_long, features=784)),
                64,
            ),
            predict=False,
        ),
        sampling("sample", _energies, _path, step=0.05, temperature=1.0),
    ),
    on_digits(
        iterative.ENERGY_MODEL, partial(_energies, hidden=(128, 128)), _long, _long, ADAM | {"momentum": 0.5}, 3000
    ),
    on_mixture(
        iterative.ENERGY_MODEL,
        partial(_energies, features=2, hidden=(64, 64)),
        _planar,
        _planar,
        ADAM | {"momentum": 0.5, "learning_rate": 0.005, "temperature": 0.02},
        2000,
    ),
)


def _denoiser(draw: Draw, features: int = 64, width: int = 24, levels: int = 6) -> Tree:
    blocks = (layer(draw, f"block{i}{part}", width, width, gain=0.7) for i in range(2) for part in ("", "_out"))
    weights = (
        layer(draw, "entry", features, width, gain=1) | merged(blocks) | layer(draw, "exit", width, features, gain=0.3)
    )
    return {"weights": weights | {"level_weight": draw.normal(levels, width) / 4}}


def _noising(draw: Draw, batch: int, done: float = 0.0, levels: int = 6, features: int = 64) -> Tree:
    return {"level": draw.integers(levels, batch), "draw": draw.normal(batch, features)}


def _full(features: int) -> tuple[partial[Tree], partial[Array]]:
    """The draws of a training step and of a sample, with all the levels."""
    return partial(_noising, levels=_LEVELS, features=features), partial(_path, steps=_LEVELS, features=features)


diffusion = network_task(
    iterative.DIFFUSION,
    "dense swish mse",
    (
        *sizes(
            _denoiser,
            noisy(digits, _noising),
            MOMENTUM,
            large=(
                partial(_denoiser, features=784, width=512, levels=_LEVELS),
                noisy(_large_digits, _full(784)[0]),
                128,
            ),
            predict=False,
        ),
        sampling("sample", _denoiser, _path),
    ),
    on_digits(iterative.DIFFUSION, partial(_denoiser, width=128, levels=_LEVELS), *_full(64), ADAM, 6000),
    on_mixture(
        iterative.DIFFUSION,
        partial(_denoiser, features=2, width=64, levels=_LEVELS),
        *_full(2),
        ADAM | {"learning_rate": 0.005},
        3000,
    ),
    integers=("noise",),
)


def _latent(draw: Draw, features: int = 64, width: int = 24, size: int = 5, levels: int = 6) -> Tree:
    coders = dense_layers(draw, features, width, size, gain=1, prefix="encoder") | dense_layers(
        draw, size, width, features, gain=1, prefix="decoder"
    )
    return {"weights": coders | _denoiser(draw, size, width, levels)["weights"]}


latent_diffusion = network_task(
    iterative.LATENT_DIFFUSION,
    "dense swish tanh mse",
    (
        *sizes(
            _latent,
            noisy(digits, partial(_noising, features=5)),
            MOMENTUM,
            large=(
                partial(_latent, features=784, width=256, size=32, levels=_LEVELS),
                noisy(_large_digits, _full(32)[0]),
                128,
            ),
            predict=False,
        ),
        sampling("sample", _latent, partial(_path, features=5)),
    ),
    on_digits(iterative.LATENT_DIFFUSION, partial(_latent, width=96, size=12, levels=_LEVELS), *_full(12), ADAM, 6000),
    integers=("noise",),
)
