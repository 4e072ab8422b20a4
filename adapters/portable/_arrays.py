"""Small steps that many algorithms share."""

import math
from collections.abc import Callable
from itertools import combinations_with_replacement
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import State

BLOCK = 2**22
"""Values that a step over pairs of rows holds at once."""


def centred(xp: Any, x: Tensor) -> tuple[Tensor, Tensor]:
    """The rows less their mean, and the mean. A row comes off first, so that offsets and constants cancel exactly."""
    moved = x - x[0]
    shift = column_sums(xp, moved) / x.shape[0]
    return moved - shift, x[0] + shift


def column_sums(xp: Any, x: Tensor) -> Tensor:
    """In two stages, since a framework may add up the rows of a tall table one by one."""
    runs = x.shape[0] // 256
    if runs < 4:
        return xp.sum(x, axis=0)
    grouped = xp.reshape(x[: runs * 256], (runs, 256, *x.shape[1:]))
    return xp.sum(xp.sum(grouped, axis=1), axis=0) + xp.sum(x[runs * 256 :], axis=0)


def or_one(xp: Any, divisor: Tensor) -> Tensor:
    return xp.where(divisor == 0, 1, divisor)


def identity(xp: Any, size: int, like: Tensor) -> Tensor:
    return xp.one_hot(xp.indices(size, like), size, like.dtype)


def solve_positive(xp: Any, matrix: Tensor, b: Tensor) -> Tensor:
    """For positive definite matrices, with the same leading axes as b."""
    return solve_factored(xp, xp.cholesky(matrix), b)


def solve_factored(xp: Any, factor: Tensor, b: Tensor) -> Tensor:
    return xp.solve_lower(factor, xp.solve_lower(factor, b), transposed=True)


def descending_eigenpairs(xp: Any, matrix: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The largest eigenvalues of a symmetric matrix, and their vectors as rows."""
    values, vectors = xp.eigh(matrix)
    order = matrix.shape[0] - 1 - xp.indices(count, matrix)
    return xp.take_rows(values, order), xp.take_rows(xp.matrix_transpose(vectors), order)


def in_batches(xp: Any, x: Tensor, size: int) -> Tensor:
    """As (batches, size, ...). The last row repeats to fill the last batch."""
    count = math.ceil(x.shape[0] / size)
    if count * size > x.shape[0]:
        x = xp.concat([x, xp.broadcast_to(x[-1:], (count * size - x.shape[0], *x.shape[1:]))], axis=0)
    return xp.reshape(x, (count, size, *x.shape[1:]))


def blockwise(xp: Any, function: Callable[..., State], arrays: State, cost: int) -> State:
    """`function` of a block of rows at a time, where each row takes up `cost` values meanwhile."""
    rows = arrays[0].shape[0]
    blocks = math.ceil(rows / max(BLOCK // cost, 1))
    if blocks == 1:
        return function(*arrays)
    batches = tuple(in_batches(xp, x, math.ceil(rows / blocks)) for x in arrays)
    _, results = xp.scan(lambda *block: ((), function(*block)), (), batches)
    return tuple(xp.reshape(y, (-1, *y.shape[2:]))[:rows] for y in results)


def monomials(xp: Any, x: Tensor, degree: int) -> Tensor:
    """Every product of up to `degree` columns."""
    if degree == 1:
        return x
    columns: dict[tuple[int, ...], Tensor] = {(j,): x[:, j] for j in range(x.shape[1])}
    for size in range(2, degree + 1):
        for term in combinations_with_replacement(range(x.shape[1]), size):
            columns[term] = columns[term[:-1]] * columns[term[-1:]]
    return xp.stack(list(columns.values()), axis=1)


def numbered(xp: Any, y: Tensor, classes: int) -> tuple[Tensor, Tensor]:
    """The classes in ascending order, and each row's place among them."""
    names = [xp.min(y)]
    for _ in range(classes - 1):
        names.append(xp.min(xp.where(y > names[-1], y, xp.max(y))))
    ascending = xp.stack(names, axis=0)
    return ascending, xp.sum(xp.astype(y[:, None] > ascending, xp.index), axis=1)
