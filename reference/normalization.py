"""Normalization layers."""

import numpy as np

from refbench.reference.arrays import Array, Differentiable, Gradients, Named
from refbench.reference.shapes import unbroadcast


def standardize(x: Array, axes: tuple[int, ...], eps: float) -> Differentiable:
    """(x - mean) / sqrt(variance + eps) over `axes`, with the biased variance."""
    centred = x - x.mean(axes, keepdims=True)  # first, since mean(x²) - mean(x)² cancels on offset data
    centred -= centred.mean(axes, keepdims=True)  # what rounding left of a large mean
    scale = 1 / np.sqrt(np.square(centred).mean(axes, keepdims=True) + eps)
    z = centred * scale

    def pullback(dz: Array) -> Gradients:
        return (scale * (dz - dz.mean(axes, keepdims=True) - z * (dz * z).mean(axes, keepdims=True)),)

    return z, pullback


def layer_norm(x: Array, weight: Array, bias: Array, *, eps: float = 1e-5) -> Differentiable:
    """(x - mean) / sqrt(variance + eps) * weight + bias over the last axis, with the biased variance."""
    z, through_z = standardize(x, (-1,), eps)
    leading = tuple(range(x.ndim - 1))

    def pullback(dy: Array) -> Gradients:
        return *through_z(dy * weight), (dy * z).sum(leading), dy.sum(leading)

    return z * weight + bias, pullback


def rms_norm(x: Array, weight: Array, *, eps: float = 1e-6) -> Differentiable:
    """x / sqrt(mean(x²) + eps) * weight over the last axis."""
    scale = 1 / np.sqrt(np.square(x).mean(-1, keepdims=True) + eps)
    z = x * scale

    def pullback(dy: Array) -> Gradients:
        dz = dy * weight
        return scale * (dz - z * (dz * z).mean(-1, keepdims=True)), unbroadcast(dy * z, weight.shape)

    return z * weight, pullback


def group_norm(x: Array, weight: Array, bias: Array, *, groups: int = 2, eps: float = 1e-5) -> Differentiable:
    """Standardize each group of neighbouring channels in each example of x (batch, ..., channels); scale and shift."""
    channels_first = np.moveaxis(x, -1, 1).shape

    def in_groups(array: Array) -> Array:
        return np.moveaxis(array, -1, 1).reshape(len(x), groups, -1)

    def in_place(grouped: Array) -> Array:
        return np.moveaxis(grouped.reshape(channels_first), 1, -1)

    if x.shape[-1] % groups:
        raise ValueError(f"{x.shape[-1]} channels do not divide into {groups} groups")
    grouped, through_z = standardize(in_groups(x), (-1,), eps)
    z = in_place(grouped)

    def pullback(dy: Array) -> Gradients:
        (dx,) = through_z(in_groups(dy * weight))
        return in_place(dx), unbroadcast(dy * z, weight.shape), unbroadcast(dy, bias.shape)

    return z * weight + bias, pullback


def batch_norm(
    x: Array,
    weight: Array,
    bias: Array,
    running_mean: Array,
    running_variance: Array,
    *,
    training: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
    unbiased_running_variance: bool = False,
) -> Differentiable:
    """Standardize each channel of x (batch, ..., channels), then scale and shift it.

    Training uses the batch's mean and biased variance, and moves the running statistics the fraction `momentum` of the
    way to them. Inference uses the running ones. Returns the `output`, `running_mean` and `running_variance`.
    """
    leading, count = tuple(range(x.ndim - 1)), x.size // x.shape[-1]
    if training:
        z, through_z = standardize(x, leading, eps)
        origin = x[(0,) * len(leading)]  # offsets from one example keep their digits in a long sum
        mean, variance = origin + (x - origin).mean(leading), (x - origin).var(leading)
        variance *= count / (count - unbiased_running_variance)
        running_mean = running_mean + momentum * (mean - running_mean)
        running_variance = running_variance + momentum * (variance - running_variance)
    else:
        scale = 1 / np.sqrt(running_variance + eps)
        z, through_z = (x - running_mean) * scale, lambda dz: (dz * scale,)

    def pullback(d: Named) -> Gradients:
        dy = d["output"]
        return *through_z(dy * weight), (dy * z).sum(leading), dy.sum(leading)

    return {"output": z * weight + bias, "running_mean": running_mean, "running_variance": running_variance}, pullback
