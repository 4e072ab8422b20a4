"""Layers that draw random numbers. A framework draws its own, so it is judged by their distribution."""

import math

import numpy as np
import scipy

from refbench.reference.arrays import Array, Differentiable

_TRUNCATED_DEVIATION = 0.8796256610342398
"""Of a standard normal that is cut off at ±2."""


def dropout(x: Array, *, mask: Array | None = None, rate: float = 0.5, training: bool = True) -> Differentiable:
    """x / (1 - rate) where `mask` is True, and 0 elsewhere. Outside `training`, x itself.

    With no mask, each value is dropped independently with probability `rate`.
    """
    kept = np.random.default_rng(0).random(x.shape) >= rate if mask is None else mask
    factors = kept / x.dtype.type(1 - rate) if training else 1
    return x * factors, lambda dy: (dy * factors,)


def initializers(like: Array, *, scheme: str = "glorot", distribution: str = "uniform", gain: float = 1.0) -> Array:
    """A random weight with the shape (..., in, out) and dtype of `like`. Its mean is 0, and its variance is gain²
    times 2 / (fan in + fan out) for `glorot`, 2 / fan in for `he`, or 1 / fan in for `lecun`. Leading axes
    multiply both fans.

    The distribution is `uniform`, `normal`, or `truncated`: a normal cut at two deviations, then widened to match.
    """
    fan_in, fan_out = like.size / like.shape[-1], like.size / like.shape[-2]
    variance = {"glorot": 2 / (fan_in + fan_out), "he": 2 / fan_in, "lecun": 1 / fan_in}[scheme]
    # Evenly spaced quantiles in a random order: a sample whose histogram has no noise.
    quantiles = (np.random.default_rng(0).permutation(like.size).reshape(like.shape) + 0.5) / like.size
    if distribution == "uniform":
        standard = (2 * quantiles - 1) * math.sqrt(3)
    else:
        tail, deviation = {"normal": (0, 1), "truncated": (scipy.special.ndtr(-2), _TRUNCATED_DEVIATION)}[distribution]
        standard = scipy.special.ndtri(tail + quantiles * (1 - 2 * tail)) / deviation
    return (standard * gain * math.sqrt(variance)).astype(like.dtype)
