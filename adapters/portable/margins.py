"""Support vector machines, a working set at a time, so that the whole kernel is never held.

The rows that are furthest from their conditions are optimized together by the alternating direction method, which
takes one small inverse and then only products with it.
"""

from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Round, State
from refbench.adapters.portable import _distances
from refbench.adapters.portable._arrays import blockwise, identity, or_one, solve_positive
from refbench.adapters.trees import Tree

_WORKING_SET, _STEPS, _RELAXATION = 512, 20, 1.7
_NEVER = -1e30
"""The urge of a row that cannot move. It is finite, so that such rows still come before those already picked."""


def svm(
    xp: Any,
    x: Tensor,
    y: Tensor,
    queries: Tensor,
    *,
    c: float,
    kernel: str,
    gamma: float,
    degree: int,
    coef0: float,
    tol: float = 1e-3,
) -> Tree:
    def similarities(rows: Tensor) -> Tensor:
        if kernel == "rbf":
            return _distances.gaussian_kernel(xp, rows, x, gamma)
        return xp.inner(rows, x) if kernel == "linear" else (gamma * xp.inner(rows, x) + coef0) ** degree

    signs, count = 2 * y - 1, x.shape[0]
    low, high, size = xp.minimum(c * signs, 0), xp.maximum(c * signs, 0), min(_WORKING_SET, count)

    def scattered(values: Tensor, rows: Tensor) -> Tensor:
        return xp.segment_sum(values, rows, count)

    def improve(dual: Tensor, pull: Tensor, intercept: Tensor) -> Round:
        """`pull` is minus the gradient. Half the set most wants to rise, and half to fall."""
        rising = xp.top_indices(xp.where(dual < high, pull, _NEVER), size // 2)
        urge = xp.where(dual > low, -pull, _NEVER) + scattered(xp.ones_like(pull[: size // 2]) * (2 * _NEVER), rising)
        rows = xp.concat([rising, xp.top_indices(urge, size - size // 2)], axis=0)
        block = xp.matrix_transpose(similarities(xp.take_rows(x, rows)))
        own, *rest = (xp.take_rows(part, rows) for part in (dual, block, pull - intercept, low, high))
        new, shift = _subproblem(xp, own, *rest, owed=-xp.sum(dual), c=c)
        dual = dual * (1 - scattered(xp.ones_like(new), rows)) + scattered(new, rows)
        pull, intercept = pull - xp.matmul(block, new - own), intercept + shift

        largest = or_one(xp, xp.max(xp.abs(dual)))
        wishes = xp.clip(dual + largest * (pull - intercept), low, high) - dual
        violation = xp.maximum(xp.max(xp.abs(wishes)), xp.abs(xp.sum(dual))) / largest
        return (dual, pull, intercept), violation <= max(tol, xp.eps(x) ** 0.5 / 2)

    dual, _, intercept = xp.until(100 + count // 10, improve, (xp.zeros_like(signs), signs, 0 * signs[0]))
    (scores,) = blockwise(xp, lambda rows: (xp.matmul(similarities(rows), dual),), (queries,), count)
    return {"dual": dual, "intercept": intercept, "scores": scores + intercept}


def _subproblem(
    xp: Any, dual: Tensor, matrix: Tensor, pull: Tensor, low: Tensor, high: Tensor, *, owed: Tensor, c: float
) -> State:
    """Better values within the bounds, whose sum has changed by `owed`, and by how much the intercept should."""
    unit, stiffness = identity(xp, dual.shape[0], dual), xp.sqrt(or_one(xp, xp.mean(xp.diagonal(matrix))) / c) / 2
    inverse = solve_positive(xp, matrix + stiffness * unit, unit)
    # Minimizing under the constraint on the sum is linear too, and its multiplier is the intercept.
    toward = xp.sum(inverse, axis=1)
    balance = toward / xp.sum(toward)
    solver = inverse - toward[:, None] * balance
    start, solver, floor, ceiling = (
        xp.matmul(solver, pull) + owed * balance,
        stiffness * solver,
        low - dual,
        high - dual,
    )

    def step(loose: Tensor) -> State:
        change = xp.clip(loose, floor, ceiling)
        return (loose + _RELAXATION * (start + xp.matmul(solver, 2 * change - loose) - change),)

    def stretch(loose: Tensor) -> Round:
        (loose,) = xp.repeat(_STEPS, step, (loose,))
        return (loose,), xp.max(xp.abs(step(loose)[0] - loose)) <= enough + 4 * xp.eps(dual) * xp.max(xp.abs(loose))

    # Each round starts afresh, so it must end far closer than it began.
    enough = 1e-4 * xp.max(xp.abs(xp.clip(pull / stiffness, floor, ceiling)))
    (loose,) = xp.until(200, stretch, (pull / stiffness,))
    shift = xp.matmul(balance, pull + stiffness * (2 * xp.clip(loose, floor, ceiling) - loose)) - owed / xp.sum(toward)
    return xp.clip(dual + loose, low, high), shift
