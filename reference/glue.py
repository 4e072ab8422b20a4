"""The arithmetic and rearranging between a network's layers. No task judges these alone."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refbench.reference.arrays import Array, Differentiable, Gradients
from refbench.reference.shapes import unbroadcast


def add(a: Array, b: Array) -> Differentiable:
    return a + b, lambda dy: (unbroadcast(dy, np.shape(a)), unbroadcast(dy, np.shape(b)))


def multiply(a: Array, b: Array) -> Differentiable:
    return a * b, lambda dy: (unbroadcast(dy * b, np.shape(a)), unbroadcast(dy * a, np.shape(b)))


def power(x: Array, exponent: float) -> Differentiable:
    return x**exponent, lambda dy: (dy * exponent * x ** (exponent - 1),)


def exp(x: Array) -> Differentiable:
    y = np.exp(x)
    return y, lambda dy: (dy * y,)


def log(x: Array) -> Differentiable:
    return np.log(x), lambda dy: (dy / x,)


def select(x: Array, where: Any) -> Differentiable:
    """x[where], for slices and single indices."""

    def pullback(dy: Array) -> Gradients:
        dx = np.zeros_like(x)
        dx[where] = dy
        return (dx,)

    return x[where], pullback


def permute(x: Array, axes: Sequence[int]) -> Differentiable:
    return x.transpose(axes), lambda dy: (dy.transpose(np.argsort(axes)),)


def total(x: Array, axis: int | tuple[int, ...] | None, keepdims: bool) -> Differentiable:
    kept = x.sum(axis, keepdims=True)
    return kept if keepdims else kept.squeeze(axis), lambda dy: (np.broadcast_to(dy.reshape(kept.shape), x.shape),)


def join(*parts: Array, axis: int) -> Differentiable:
    ends = np.cumsum([part.shape[axis] for part in parts])
    return np.concatenate(parts, axis), lambda dy: tuple(np.split(dy, ends[:-1], axis))


def pad_images(x: Array, margin: int) -> Differentiable:
    """Zeros around (batch, height, width, channels)."""
    inside = np.s_[:, margin : margin + x.shape[1], margin : margin + x.shape[2]]
    return np.pad(x, ((0, 0), (margin, margin), (margin, margin), (0, 0))), lambda dy: (dy[inside],)
