"""Activation functions that act on each value alone."""

import math

import numpy as np
import scipy  # its submodules load on first use, which keeps listing tasks quick

from refbench.reference.arrays import Array, Differentiable

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _elementwise(y: Array, slope: Array) -> Differentiable:
    return y, lambda dy: (dy * slope,)


def logistic_pair(x: Array) -> tuple[Array, Array]:
    """sigmoid(x) and 1 - sigmoid(x), each with all its digits: the second is not found by subtracting."""
    with np.errstate(over="ignore"):  # 1 / inf is the right answer
        return 1 / (1 + np.exp(-x)), 1 / (1 + np.exp(x))


def sigmoid(x: Array) -> Differentiable:
    """1 / (1 + exp(-x))."""
    y, rest = logistic_pair(x)
    return _elementwise(y, y * rest)


def tanh(x: Array) -> Differentiable:
    """(exp(x) - exp(-x)) / (exp(x) + exp(-x))."""
    decay = np.exp(-2 * np.abs(x))  # 1 - y² would cancel in the tails
    return _elementwise(np.tanh(x), 4 * decay / np.square(1 + decay))


def relu(x: Array) -> Differentiable:
    """max(x, 0). The gradient at 0 is 0."""
    return _elementwise(np.maximum(x, 0), x > 0)


def leaky_relu(x: Array, *, slope: float = 0.01, steep_at_zero: bool = False) -> Differentiable:
    """x where it is positive, and slope·x elsewhere. The gradient at 0 is `slope`, or 1 with `steep_at_zero`."""
    steep = x >= 0 if steep_at_zero else x > 0
    slopes = steep + ~steep * x.dtype.type(slope)
    return _elementwise(x * slopes, slopes)


def elu(x: Array, *, alpha: float = 1.0) -> Differentiable:
    """x where it is positive, and alpha·(exp(x) - 1) elsewhere."""
    negative = np.minimum(x, 0)
    return _elementwise(np.maximum(x, 0) + alpha * np.expm1(negative), (x > 0) + (x <= 0) * (alpha * np.exp(negative)))


def selu(x: Array) -> Differentiable:
    """1.0507 · elu(x, alpha=1.6733): the constants that keep a mean of 0 and a variance of 1."""
    y, pullback = elu(x, alpha=SELU_ALPHA)
    return SELU_SCALE * y, lambda dy: pullback(SELU_SCALE * dy)


def gelu(x: Array, *, approximate: bool = False) -> Differentiable:
    """x·Φ(x), for the normal distribution function Φ.

    With `approximate`, Φ(x) is taken as (1 + tanh(sqrt(2/π)·(x + 0.044715·x³))) / 2.
    """
    if not approximate:
        cdf = scipy.special.ndtr(x)
        return _elementwise(x * cdf, cdf + x * np.exp(-x * x / 2) / math.sqrt(2 * math.pi))
    scale, square = math.sqrt(8 / math.pi), x * x
    cdf, rest = logistic_pair(scale * x * (1 + 0.044715 * square))  # (1 + tanh(u)) / 2 is sigmoid(2u)
    return _elementwise(x * cdf, cdf + x * cdf * rest * scale * (1 + 3 * 0.044715 * square))


def swish(x: Array) -> Differentiable:
    """x·sigmoid(x), also called SiLU."""
    gate, rest = logistic_pair(x)
    y = x * gate
    return _elementwise(y, gate + y * rest)


def softplus(x: Array, *, threshold: float = math.inf) -> Differentiable:
    """log(1 + exp(x)), or x itself above `threshold`."""
    curved = ~(x > threshold)
    y = np.maximum(x, 0) + curved * np.log1p(np.exp(-np.abs(x)))
    return _elementwise(y, np.maximum(logistic_pair(x)[0], ~curved))
