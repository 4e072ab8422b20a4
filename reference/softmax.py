"""From scores to probabilities."""

import numpy as np

from refbench.reference.arrays import Array, Differentiable, Gradients


def softmax(x: Array, *, axis: int = -1, scale: float = 1.0) -> Differentiable:
    """exp(scale·x) / sum(exp(scale·x)) along `axis`, for a positive `scale`: one over the temperature."""
    powers = np.exp(scale * (x - x.max(axis, keepdims=True)))  # the shift cancels, and prevents overflow
    y = powers / powers.sum(axis, keepdims=True)

    def pullback(dy: Array) -> Gradients:
        weighted = dy * y
        return (scale * (weighted - y * weighted.sum(axis, keepdims=True)),)

    return y, pullback


def log_softmax(x: Array, *, axis: int = -1) -> Differentiable:
    """x - log(sum(exp(x))) along `axis`."""
    shifted = x - x.max(axis, keepdims=True)
    powers = np.exp(shifted)
    total = powers.sum(axis, keepdims=True)

    def pullback(dy: Array) -> Gradients:
        return (dy - powers * (dy.sum(axis, keepdims=True) / total),)

    return shifted - np.log(total), pullback
