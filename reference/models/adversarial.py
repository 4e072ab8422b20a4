"""A generator, and a critic that learns to tell its samples from data. A step moves both at once."""

from collections.abc import Callable
from functools import partial
from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.layers import affine, conv, flatten, frozen, layered, numbered
from refbench.reference.models.network import Network

_LEAK = 0.25
MAPPING_SCALE = 0.03125
"""StyleGAN's mapping weights are stored large and scaled by this, so that Adam moves them more slowly."""


def contest(ops: Any, critic: Callable[..., Array], weights: Named, real: Array, fake: Array) -> Array:
    """The critic's cross-entropy with the samples held fixed, plus -log D(sample) with the critic held fixed.

    `critic(ops, weights, x, groups)` scores so many batches that lie one after the other.
    """
    scores = critic(ops, weights, ops.concat([real, ops.stop_gradient(fake)], axis=0), 2)
    fooled, no = critic(ops, frozen(ops, weights), fake, 1), ops.zeros((real.shape[0], 1), real)
    return 2 * ops.binary_cross_entropy(scores, ops.concat([no + 1, no], axis=0)) + ops.binary_cross_entropy(
        fooled, no + 1
    )


def gan(ops: Any, weights: Named, x: Array) -> Array:
    """Dense layers, with swish between them, take the latents x to samples."""
    return layered(ops, weights, "generator", x)


def _gan_loss(ops: Any, weights: Named, x: Array, *, noise: Array) -> Array:
    """The critic's loss is its cross-entropy on the data x and the samples from `noise`, and the generator's is the
    non-saturating one. Each has gradients at its own weights only. Their sum is reported. A critic whose first layer
    is wider than an example judges several at once, as in PacGAN, which gives away a missing mode.
    """
    packed = -1, weights["critic0_weight"].shape[0]
    return contest(ops, _dense_critic, weights, ops.reshape(x, packed), ops.reshape(gan(ops, weights, noise), packed))


def _dense_critic(ops: Any, weights: Named, x: Array, groups: int) -> Array:
    *hidden, last = numbered(weights, "critic")
    for name in hidden:
        x = _leaky(ops, affine(ops, weights, name, x))
    return affine(ops, weights, last, x)


def dcgan(ops: Any, weights: Named, x: Array, *, state: Named) -> Array:
    """A dense layer takes the latents x to 2 by 2 pixels. Then come batch normalization, ReLU and a transposed
    convolution of stride 2, for each doubling, and tanh. `state` holds the running statistics.
    """
    return _grow(ops, weights, x, state, training=False)[0]


def _dcgan_loss(ops: Any, weights: Named, x: Array, *, noise: Array, state: Named) -> tuple[Array, Named]:
    """The losses are a GAN's. The critic has strided convolutions with leaky ReLUs."""
    fake, state = _grow(ops, weights, noise, state, training=True)
    return contest(ops, _strided_critic, weights, x, fake), state


def _grow(ops: Any, weights: Named, latents: Array, state: Named, training: bool) -> tuple[Array, Named]:
    x, updated = ops.reshape(affine(ops, weights, "seed", latents), (latents.shape[0], 2, 2, -1)), {}
    for name in numbered(weights, "grow"):
        mean, variance, kernel = f"{name}_mean", f"{name}_variance", weights[f"{name}_weight"]
        y = ops.batch_norm(
            x, weights[f"{name}_scale"], weights[f"{name}_shift"], state[mean], state[variance], training=training
        )
        updated[mean], updated[variance] = y["running_mean"], y["running_variance"]
        x = ops.conv_transpose2d(
            ops.relu(y["output"]), kernel, ops.zeros((kernel.shape[2],), x), stride=2, padding="same"
        )
    return ops.tanh(x + weights["image_bias"]), updated


def _strided_critic(ops: Any, weights: Named, x: Array, groups: int) -> Array:
    for name in numbered(weights, "critic"):
        x = _leaky(ops, conv(ops, weights, name, x, 2))
    return affine(ops, weights, "verdict", flatten(ops, x))


def progressive_gan(ops: Any, weights: Named, x: Array, *, noise: Array = None) -> Array:
    """The latents x become 4 by 4 features and then 8 by 8, each pixel's normalized to unit size. Either can be read
    as an image, and the output fades from the first, enlarged, to the second as `noise` goes from 0 to its default, 1.
    """
    fade = 1.0 if noise is None else noise
    coarse = _unit(ops, _leaky(ops, affine(ops, weights, "seed", _unit(ops, x))), (x.shape[0], 4, 4, -1))
    fine = _unit(ops, _leaky(ops, conv(ops, weights, "refine", ops.upsample(coarse))))
    return _blend(
        ops.upsample(conv(ops, weights, "coarse_image", coarse)), conv(ops, weights, "fine_image", fine), fade
    )


def _progressive_loss(ops: Any, weights: Named, x: Array, *, noise: Named) -> Array:
    """The losses are a GAN's, on noise["latent"]. The data and the critic's first layers fade in by noise["fade"] too.
    The critic also sees how much the features vary within the minibatch, which gives away a collapse.
    """
    fade = noise["fade"]
    real, fake = (
        _blend(ops.upsample(ops.avg_pool(x)), x, fade),
        progressive_gan(ops, weights, noise["latent"], noise=fade),
    )
    return contest(ops, partial(_fading_critic, fade), weights, real, fake)


def _fading_critic(fade: Array, ops: Any, weights: Named, x: Array, groups: int) -> Array:
    coarse = _leaky(ops, conv(ops, weights, "coarse_critic", ops.avg_pool(x)))
    fine = ops.avg_pool(_leaky(ops, conv(ops, weights, "fine_critic", x)))
    return _minibatch_verdict(ops, weights, _blend(coarse, fine, fade), groups)


def _minibatch_verdict(ops: Any, weights: Named, x: Array, groups: int) -> Array:
    grouped = ops.reshape(x, (groups, x.shape[0] // groups, -1))
    gaps = grouped - ops.mean(grouped, axis=1)[:, None]
    deviation = ops.mean((ops.mean(gaps * gaps, axis=1) + 1e-4) ** 0.5, axis=1)
    feature = ops.reshape(deviation[:, None] + ops.zeros(tuple(grouped.shape[:2]), x), (-1, 1))
    hidden = _leaky(ops, affine(ops, weights, "hidden", ops.concat([flatten(ops, x), feature], axis=1)))
    return affine(ops, weights, "verdict", hidden)


def stylegan(ops: Any, weights: Named, x: Named) -> Array:
    """A mapping network takes x["latent"] (batch, layers, size) to a style for each layer. From a learned constant,
    each layer is enlarged to the size of its x["grain0"] or the like, convolves, and adds that at a learned strength.
    After a leaky ReLU, its style sets each channel's mean and deviation: adaptive instance normalization.
    """
    mapping = {name: weight * MAPPING_SCALE for name, weight in weights.items() if name.startswith("mapping")}
    styles = layered(ops, mapping, "mapping", _unit(ops, x["latent"]))
    y = weights["constant"] + ops.zeros((styles.shape[0], 1, 1, 1), styles)
    for index, name in enumerate(numbered(weights, "layer")):
        grain = x[f"grain{index}"]
        y = (
            conv(ops, weights, name, ops.upsample(y) if grain.shape[1] > y.shape[1] else y)
            + weights[f"{name}_grain"] * grain
        )
        nothing, channels = ops.zeros((y.shape[3],), y), y.shape[3]
        y = ops.group_norm(_leaky(ops, y), nothing + 1, nothing, groups=channels)
        style = affine(ops, weights, f"style{index}", styles[:, index])[:, None, None]
        y = y * (1 + style[..., :channels]) + style[..., channels:]
    return conv(ops, weights, "image", y)


def _style_loss(ops: Any, weights: Named, x: Array, *, noise: Named) -> Array:
    """The losses are a GAN's, with a critic that sees the minibatch's deviation. `noise` is the generator's input."""
    return contest(ops, _style_critic, weights, x, stylegan(ops, weights, noise))


def _style_critic(ops: Any, weights: Named, x: Array, groups: int) -> Array:
    return _minibatch_verdict(ops, weights, _leaky(ops, conv(ops, weights, "critic", x, 2)), groups)


def _leaky(ops: Any, x: Array) -> Array:
    return ops.leaky_relu(x, slope=_LEAK)


def _unit(ops: Any, x: Array, shape: tuple[int, ...] | None = None) -> Array:
    """Scaled to a mean square of 1 along the last axis, after any reshaping."""
    x = ops.reshape(x, shape) if shape else x
    return x * (ops.mean(x * x, axis=-1)[..., None] + 1e-8) ** -0.5


def _blend(old: Array, new: Array, fade: Any) -> Array:
    return old * (1 - fade) + new * fade


GAN, DCGAN = Network(gan, _gan_loss), Network(dcgan, _dcgan_loss)
PROGRESSIVE_GAN, STYLEGAN = Network(progressive_gan, _progressive_loss), Network(stylegan, _style_loss)
