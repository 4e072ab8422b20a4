"""Logistic and softmax regression, by preconditioned conjugate gradients.

An iteration costs two products with the table, since the search along a line needs only the scores. Nothing compares
losses, whose rounding would hide the last digits. Scores are (classes, rows), so that sums over classes are quick.
"""

from collections.abc import Callable
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Round, State
from refbench.adapters.portable._arrays import centred, identity, or_one, solve_factored
from refbench.adapters.trees import Tree


def logistic_regression(xp: Any, x: Tensor, y: Tensor, *, l2: float, tol: float = 1e-4) -> Tree:
    coef, intercept = _minimize(xp, x, y[None], xp.sigmoid, l2, tol)
    return {"coef": coef[0], "intercept": intercept[0]}


def softmax_regression(xp: Any, x: Tensor, y: Tensor, *, l2: float, classes: int, tol: float = 1e-4) -> Tree:
    def shares(scores: Tensor) -> Tensor:
        weights = xp.exp(scores - xp.max(scores, axis=0))
        return weights / xp.sum(weights, axis=0)

    coef, intercept = _minimize(xp, x, xp.astype(xp.indices(classes, y)[:, None] == y, x.dtype), shares, l2, tol)
    return {"coef": xp.matrix_transpose(coef), "intercept": intercept}


def _minimize(
    xp: Any, x: Tensor, targets: Tensor, link: Callable[[Tensor], Tensor], l2: float, tol: float
) -> tuple[Tensor, Tensor]:
    (x, mean), rows = centred(xp, x), x.shape[0]
    scale = or_one(xp, xp.sqrt(xp.mean(x * x, axis=0) + l2))
    design = xp.concat([x / scale, xp.ones_like(x[:, :1])], axis=1)
    penalty = xp.concat([l2 / scale**2, xp.zeros((1,), x)], axis=0)
    # The Hessian if every row had the same modest curvature. The floor covers collinear columns.
    sample, unit = design[:: max(rows // (20 * design.shape[1]), 1)], identity(xp, design.shape[1], x)
    curvature = 0.1 / targets.shape[0] / sample.shape[0]
    inverse = solve_factored(xp, xp.cholesky(curvature * xp.gram(sample, sample) + (penalty + 1e-4) * unit), unit)

    def slope(w: Tensor, probabilities: Tensor) -> Tensor:
        return (probabilities - targets) @ design / rows + penalty * w

    def step(w: Tensor, scores: Tensor, p: Tensor, gradient: Tensor, direction: Tensor) -> State:
        change, stiffness = xp.inner(direction, design), xp.sum(penalty * direction * direction)
        pull, aim = xp.sum(penalty * w * direction), xp.sum(targets * change, axis=0)
        reach, length = 4 / or_one(xp, xp.sqrt(xp.mean(change * change))), 0
        for _ in range(2):  # Newton's method along the line, held to where the curvature means something
            expected = xp.sum(p * change, axis=0)
            bend = xp.mean(xp.sum(p * change * change, axis=0) - expected * expected) + stiffness
            move = (xp.mean(expected - aim) + pull + length * stiffness) / or_one(xp, bend)
            length = length - xp.clip(move, -reach, reach)
            p = link(scores + length * change)
        w = w + length * direction
        new = slope(w, p)
        downhill = -new @ inverse
        momentum = xp.sum((gradient - new) * downhill) / or_one(xp, xp.sum(gradient @ inverse * gradient))
        return w, scores + length * change, p, new, downhill + xp.maximum(momentum, 0) * direction

    def stretch(*state: Tensor) -> Round:
        state = xp.repeat(3, step, state)
        return state, xp.max(xp.abs(state[3])) <= enough

    w, scores = xp.zeros((targets.shape[0], design.shape[1]), x), xp.zeros_like(targets)
    gradient = slope(w, link(scores))
    enough = max(tol, xp.eps(x) ** 0.5 / 4) * xp.max(xp.abs(gradient[:, :-1]))
    w = xp.until(1000, stretch, (w, scores, link(scores), gradient, -gradient @ inverse))[0]
    coef = w[:, :-1] / scale
    return coef, w[:, -1] - xp.matmul(coef, mean)
