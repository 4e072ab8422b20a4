"""Layers that are matrix products."""

from refbench.reference.arrays import Array, Differentiable, Gradients
from refbench.reference.shapes import unbroadcast


def dense(x: Array, weight: Array, bias: Array) -> Differentiable:
    """x @ weight + bias, for x (..., in), weight (in, out) and bias (out,)."""

    def pullback(dy: Array) -> Gradients:
        rows, drows = x.reshape(-1, x.shape[-1]), dy.reshape(-1, dy.shape[-1])
        return dy @ weight.T, rows.T @ drows, drows.sum(0)

    return x @ weight + bias, pullback


def matmul(a: Array, b: Array, *, transpose_a: bool = False, transpose_b: bool = False) -> Differentiable:
    """a @ b over the last two axes, either of them transposed first. The other axes broadcast."""
    left, right = a.mT if transpose_a else a, b.mT if transpose_b else b

    def pullback(dy: Array) -> Gradients:
        dleft, dright = unbroadcast(dy @ right.mT, left.shape), unbroadcast(left.mT @ dy, right.shape)
        return dleft.mT if transpose_a else dleft, dright.mT if transpose_b else dright

    return left @ right, pullback
