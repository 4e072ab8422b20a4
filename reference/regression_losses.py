"""Losses on the size of an error or of a weight."""

import numpy as np

from refbench.reference.arrays import Array, Differentiable
from refbench.reference.shapes import require_same_shape


def mean_loss(losses: Array, slopes: Array) -> Differentiable:
    """The mean of elementwise losses, given the derivative of each."""
    return losses.mean(), lambda dloss: (slopes * (dloss / losses.size),)


def _errors(prediction: Array, target: Array) -> Array:
    require_same_shape(prediction=prediction, target=target)
    return prediction - target


def mse(prediction: Array, target: Array, *, halved: bool = False) -> Differentiable:
    """mean((prediction - target)²), or half of that."""
    error, factor = _errors(prediction, target), 0.5 if halved else 1
    return mean_loss(factor * error * error, 2 * factor * error)


def mae(prediction: Array, target: Array, *, slope_at_zero: float = 0.0) -> Differentiable:
    """mean(|prediction - target|)."""
    error = _errors(prediction, target)
    return mean_loss(np.abs(error), np.sign(error) + (error == 0) * error.dtype.type(slope_at_zero))


def huber(prediction: Array, target: Array, *, delta: float = 1.0) -> Differentiable:
    """The mean of e²/2 for errors e up to `delta` in size, and of delta·(|e| - delta/2) beyond."""
    error = _errors(prediction, target)
    clipped = np.clip(error, -delta, delta)
    return mean_loss(clipped * (error - clipped / 2), clipped)


def weight_penalty(weight: Array, *, l1: float = 0.0, l2: float = 0.01) -> Differentiable:
    """l1·sum(|weight|) + l2·sum(weight²)."""
    penalty = l1 * np.abs(weight).sum() + l2 * np.square(weight).sum()
    return penalty, lambda dpenalty: (dpenalty * (l1 * np.sign(weight) + 2 * l2 * weight),)
