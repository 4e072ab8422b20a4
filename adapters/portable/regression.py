"""Penalized least squares."""

from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Round, State
from refbench.adapters.portable import _ridge
from refbench.adapters.portable._arrays import centred, identity, or_one
from refbench.adapters.trees import Tree


def ridge(xp: Any, x: Tensor, y: Tensor, *, l2: float) -> Tree:
    x, mean = centred(xp, x)
    coef, intercept = _ridge.fit(xp, x, y[:, None], None, l2 * x.shape[0])
    return {"coef": coef[0, :, 0], "intercept": intercept[0, 0, 0] - xp.sum(mean * coef[0, :, 0])}


def lasso(xp: Any, x: Tensor, y: Tensor, *, l1: float, tol: float = 1e-4) -> Tree:
    return elastic_net(xp, x, y, l1=l1, l2=0, tol=tol)


def elastic_net(xp: Any, x: Tensor, y: Tensor, *, l1: float, l2: float, tol: float = 1e-4) -> Tree:
    """Accelerated proximal gradient steps on the standardized Gram matrix, restarted whenever they turn uphill."""
    (x, x_mean), (y, y_mean) = centred(xp, x), centred(xp, y)
    matrix = xp.gram(x, x) / x.shape[0] + l2 * identity(xp, x.shape[1], x)
    scale = or_one(xp, xp.sqrt(xp.diagonal(matrix)))
    matrix, moments = matrix / scale / scale[:, None], xp.matmul(y, x) / x.shape[0] / scale
    rate = 1 / or_one(xp, xp.max(xp.sum(xp.abs(matrix @ matrix), axis=1)) ** 0.5)  # at most 1/the largest eigenvalue
    damped, push, reach = identity(xp, x.shape[1], x) - rate * matrix, rate * moments, rate * l1 / scale

    def advance(w: Tensor) -> Tensor:
        moved = xp.matmul(damped, w) + push
        return moved - xp.clip(moved, -reach, reach)

    def step(w: Tensor, ahead: Tensor, age: Tensor) -> State:
        new = advance(ahead)
        age = xp.where(xp.matmul(ahead - new, new - w) > 0, 0, age + 1)
        return new, new + age / (age + 3) * (new - w), age

    def stretch(*state: Tensor) -> Round:
        state = xp.repeat(10, step, state)
        return state, xp.max(xp.abs(advance(state[0]) - state[0])) <= tol * xp.max(xp.abs(push))

    zero = xp.zeros_like(scale)
    coef = xp.until(2000, stretch, (zero, zero, zero[0]))[0] / scale
    return {"coef": coef, "intercept": y_mean - xp.sum(x_mean * coef)}
