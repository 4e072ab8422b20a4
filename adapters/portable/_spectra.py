"""A few eigenvectors of a large symmetric matrix, by iterating on a block of vectors."""

import math
from collections.abc import Callable
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Round
from refbench.adapters.portable._arrays import descending_eigenpairs, identity, solve_factored

_SPARE = 12  # further vectors, which widen the gap that the speed depends on


def largest(xp: Any, matrix: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The eigenvalues, and their vectors as columns."""
    return _iterate(xp, lambda block: matrix @ block, matrix, count)


def smallest(xp: Any, matrix: Tensor, null: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Of a positive semidefinite matrix, leaving out its known `null` vector. They are its inverse's largest."""
    null = (null / xp.sqrt(xp.sum(null * null)))[:, None]
    shift = xp.eps(matrix) ** 0.5 / 4 * xp.max(xp.diagonal(matrix))  # so that rounding leaves it positive
    factor = xp.cholesky(matrix + xp.inner(null, null) + shift * identity(xp, matrix.shape[0], matrix))

    def invert(block: Tensor) -> Tensor:
        block = solve_factored(xp, factor, block)
        return block - null @ xp.gram(null, block)

    values, vectors = _iterate(xp, invert, matrix, count)
    return 1 / values - shift, vectors


def _iterate(xp: Any, apply: Callable[[Tensor], Tensor], like: Tensor, count: int) -> tuple[Tensor, Tensor]:
    size = min(count + _SPARE, like.shape[0] - 1)

    def step(images: Tensor, values: Tensor, vectors: Tensor, before: Tensor) -> Round:
        basis = xp.qr(images)[0]
        images = apply(basis)
        projected = xp.gram(basis, images)
        values, rotation = descending_eigenpairs(xp, (projected + xp.matrix_transpose(projected)) / 2, size)
        vectors, images = xp.inner(basis, rotation[:count]), xp.inner(images, rotation)
        misses = images[:, :count] - vectors * values[:count]
        residual = xp.max(xp.sqrt(xp.sum(misses * misses, axis=0)) / xp.abs(values[:count]))
        stalled = (residual >= before) & (residual < xp.eps(like) ** 0.5)
        return (images, values[:count], vectors, residual), stalled | (residual < 4 * xp.eps(like))

    # A start with no pattern that data would share.
    rows, columns = xp.arange_like(like.shape[0], like)[:, None], xp.arange_like(size, like)
    start = xp.sin((rows + 1) * (columns + 1.618) * 12.9898 + rows * rows % 101)
    zero = xp.zeros((count,), like)
    _, values, vectors, _ = xp.until(500, step, (apply(start), zero, start[:, :count], zero[0] + math.inf))
    return values, vectors
