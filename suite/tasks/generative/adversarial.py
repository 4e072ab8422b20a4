"""Generative adversarial networks."""

from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.models import adversarial
from refbench.suite.cases import Draw
from refbench.suite.networks import generating
from refbench.suite.networks.generating import as_pictures, digits, on_digits, on_mixture
from refbench.suite.networks.records import MOMENTUM, network_task, noisy, run_of, sampling, sizes
from refbench.suite.networks.weights import conv_layers, dense_layers, layer
from refbench.suite.training import samples
from refbench.suite.training.recipe import Predict

_SIZE = 16
_ADAM = {"optimizer": "adam", "learning_rate": 0.002, "momentum": 0.5}
_FORGETFUL = _ADAM | {"momentum": 1 / 64}
"""Next to none, as StyleGAN has. With more, the two networks circle each other and drop modes."""
_images = partial(digits, flat=False)


def _latents(draw: Draw, batch: int, done: float = 0.0) -> Array:
    return draw.normal(batch, _SIZE)


def _between_latents(draw: Draw, predict: Predict) -> list[dict[str, Any]]:
    return [generating.interpolations(predict, draw.normal(4, 2, _SIZE))]


def _dense(draw: Draw, features: int = 64, hidden: tuple[int, ...] = (24,), pack: int = 1) -> Tree:
    generator = dense_layers(draw, _SIZE, *hidden, features, gain=1, prefix="generator")
    return {"weights": generator | dense_layers(draw, pack * features, *hidden, 1, gain=1, prefix="critic")}


gan = network_task(
    adversarial.GAN,
    "dense swish leaky_relu binary_cross_entropy",
    (
        *sizes(
            _dense,
            noisy(digits, _latents),
            _ADAM,
            large=(
                partial(_dense, features=784, hidden=(256, 256)),
                noisy(partial(digits, size=28), _latents),
                128,
            ),
            predict=False,
        ),
        run_of("packed", partial(_dense, pack=2), noisy(digits, _latents), MOMENTUM, 8),
        sampling("sample", _dense, _latents),
    ),
    on_digits(
        adversarial.GAN,
        partial(_dense, hidden=(128, 128)),
        _latents,
        _latents,
        _ADAM | {"learning_rate": 0.001},
        6000,
        _between_latents,
    ),
    on_mixture(
        adversarial.GAN,
        partial(_dense, features=2, hidden=(64, 64, 64), pack=4),
        _latents,
        _latents,
        _ADAM | {"learning_rate": 0.003},
        8000,
    ),
)


def _convolutional(draw: Draw, widths: tuple[int, ...] = (8, 4)) -> Tree:
    """Layers that a batch normalization follows have no bias."""
    weights, state = {"seed_weight": draw.weight(_SIZE, 4 * widths[0]), "image_bias": np.full(1, -0.3)}, Tree()
    for index, (before, after) in enumerate(zip(widths, (*widths[1:], 1), strict=True)):
        name, shifts = f"grow{index}", draw.normal(2, before) / 20
        weights |= {f"{name}_scale": 1 + shifts[0], f"{name}_shift": shifts[1]}
        weights[f"{name}_weight"] = draw.normal(4, 4, after, before) / np.sqrt(4 * before)
        state |= {f"{name}_mean": draw.normal(before) / 10, f"{name}_variance": draw.rng.uniform(0.5, 1.5, before)}
    weights |= conv_layers(draw, "critic", [4] * len(widths), 1, *widths[::-1]) | layer(
        draw, "verdict", 4 * widths[0], 1, gain=1
    )
    return {"weights": weights, "state": state}


def _arithmetic(draw: Draw, predict: Predict) -> list[dict[str, Any]]:
    """Each latent is the mean of those whose samples are that digit, with the most or the least ink."""
    latents = _latents(draw, 2000)
    made = predict(latents).reshape(len(latents), -1)
    read, order = generating.reader().predict(made), made.sum(1).argsort()
    ranked = [latents[order][read[order] == digit] for digit in range(10)]
    light, heavy = (
        np.stack([each[part].sum(0) / max(len(each[part]), 1) for each in ranked]) for part in (np.s_[:20], np.s_[-20:])
    )
    rows = as_pictures(predict(np.concatenate([light, light + heavy[0] - light[0]])))
    title = "Latent arithmetic: light digits, and below them plus a heavy 0 minus a light 0"
    return [*_between_latents(draw, predict), samples.pictures(title, *np.split(rows, 2))]


dcgan = network_task(
    adversarial.DCGAN,
    "dense conv2d conv_transpose2d batch_norm relu leaky_relu tanh binary_cross_entropy",
    (
        *sizes(
            _convolutional,
            noisy(_images, _latents),
            MOMENTUM,
            large=(partial(_convolutional, widths=(128, 64, 32, 16)), noisy(partial(_images, size=32), _latents), 16),
            predict=False,
        ),
        sampling("sample", _convolutional, _latents),
    ),
    on_digits(
        adversarial.DCGAN,
        partial(_convolutional, widths=(32, 16)),
        _latents,
        _latents,
        _ADAM,
        3000,
        _arithmetic,
        flat=False,
    ),
)


def _minibatch_critic(draw: Draw, width: int) -> Tree:
    return layer(draw, "hidden", 16 * width + 1, 4 * width) | layer(draw, "verdict", 4 * width, 1, gain=1)


def _progressive(draw: Draw, width: int = 4) -> Tree:
    weights = layer(draw, "seed", _SIZE, 16 * width) | layer(draw, "refine", 3, 3, width, width)
    weights |= layer(draw, "coarse_image", 1, 1, width, 1, gain=0.5) | layer(
        draw, "fine_image", 1, 1, width, 1, gain=0.5
    )
    weights |= layer(draw, "coarse_critic", 1, 1, 1, width) | layer(draw, "fine_critic", 3, 3, 1, width)
    return {"weights": weights | _minibatch_critic(draw, width)}


def _fading(draw: Draw, batch: int, done: float | None = None) -> Tree:
    """A training spends a tenth on the coarse size, and a fifth on fading in."""
    fade = draw.rng.uniform(0.2, 0.8) if done is None else np.clip(5 * done - 0.5, 0, 1)
    return {"latent": _latents(draw, batch), "fade": np.array(fade, float)}


progressive_gan = network_task(
    adversarial.PROGRESSIVE_GAN,
    "dense conv2d upsample avg_pool leaky_relu binary_cross_entropy",
    (
        *sizes(
            _progressive,
            noisy(_images, _fading),
            MOMENTUM,
            large=(partial(_progressive, width=64), noisy(_images, _fading), 64),
            predict=False,
        ),
        sampling("sample", _progressive, _latents),
    ),
    on_digits(
        adversarial.PROGRESSIVE_GAN,
        partial(_progressive, width=16),
        _fading,
        _latents,
        _ADAM,
        3000,
        _between_latents,
        flat=False,
    ),
)


def _styled(draw: Draw, width: int = 4) -> Tree:
    mapping = dense_layers(draw, _SIZE, 4 * width, 4 * width, prefix="mapping")
    weights = {name: weight / adversarial.MAPPING_SCALE for name, weight in mapping.items()}
    weights |= conv_layers(draw, "layer", (3, 3, 3), *[width] * 4)
    for index in range(3):
        weights |= layer(draw, f"style{index}", 4 * width, 2 * width, gain=1) | {
            f"layer{index}_grain": draw.normal(width) / 10
        }
    weights |= {"constant": draw.normal(1, 4, 4, width)} | layer(draw, "image", 1, 1, width, 1, gain=0.5)
    return {"weights": weights | layer(draw, "critic", 4, 4, 1, width) | _minibatch_critic(draw, width)}


def _styles(draw: Draw, batch: int, done: float = 0.0) -> Tree:
    """A quarter of the samples mix two latents."""
    coarse, other = draw.normal(2, batch, _SIZE)
    latents = np.stack([coarse, coarse, np.where(draw.rng.random((batch, 1)) < 0.25, other, coarse)], axis=1)
    return {"latent": latents} | {f"grain{i}": draw.normal(batch, size, size, 1) for i, size in enumerate((4, 4, 8))}


def _mixing(draw: Draw, predict: Predict) -> list[dict[str, Any]]:
    coarse, fine = np.broadcast_arrays(draw.normal(1, 12, _SIZE), draw.normal(4, 1, _SIZE))
    made = predict(_styles(draw, 48) | {"latent": np.stack([coarse, coarse, fine], axis=2).reshape(48, 3, -1)})
    return [
        samples.pictures(
            "Style mixing: a coarse style for each column, and a fine one for each row", *np.split(as_pictures(made), 4)
        )
    ]


stylegan = network_task(
    adversarial.STYLEGAN,
    "dense conv2d upsample group_norm swish leaky_relu binary_cross_entropy",
    (
        *sizes(
            _styled,
            noisy(_images, _styles),
            MOMENTUM,
            large=(partial(_styled, width=64), noisy(_images, _styles), 64),
            predict=False,
        ),
        sampling("sample", _styled, _styles),
    ),
    on_digits(
        adversarial.STYLEGAN, partial(_styled, width=16), _styles, _styles, _FORGETFUL, 4000, _mixing, flat=False
    ),
)
