"""Support vector machines, by sequential minimal optimization."""

from functools import lru_cache

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.neighbours import squared_distances
from refbench.reference.classical.tables import (
    is_positive,
    require_choice,
    require_count,
    require_not_negative,
    require_positive,
)

_STEPS = 2_000_000
_CACHED = 2**27  # kernel values


def svm(
    x: Array,
    y: Array,
    queries: Array,
    *,
    c: float = 1.0,
    kernel: str = "rbf",
    gamma: float = 0.1,
    degree: int = 3,
    coef0: float = 1.0,
) -> Named:
    """Minimizes dual @ K @ dual/2 - dual @ t, where `dual` sums to zero and each t·dual is from 0 to c.

    t is 1 for the higher of the two classes in y, and -1 for the other. K is a·b if the kernel is linear,
    (gamma·a·b + coef0)^degree if polynomial, and exp(-gamma·|a - b|²) if rbf. Also returns the `intercept`, and the
    queries' `scores`, K(queries, x) @ dual + intercept.
    """
    require_positive(c=c)
    signs, shape = np.where(is_positive(y), 1, -1).astype(x.dtype), (kernel, gamma, degree, coef0)
    low, high = np.minimum(c * signs, 0), np.maximum(c * signs, 0)
    if x.size * len(x) <= _CACHED:
        row = kernel_matrix(x, x, *shape).__getitem__
    else:
        row = lru_cache(_CACHED // len(x))(lambda i: kernel_matrix(x, x[i, None], *shape)[:, 0])
    diagonal = np.concatenate([kernel_matrix(b, b, *shape).diagonal() for b in np.array_split(x, len(x) // 99 + 1)])
    dual, pull, eps = np.zeros_like(signs), signs.copy(), np.finfo(x.dtype).eps  # pull is minus the gradient
    for turn in range(1, _STEPS):
        if turn % 50 == 0 and 1 < len(free := np.flatnonzero((dual > low) & (dual < high))) <= turn**0.5:
            block = np.stack([row(i) for i in free])
            change = _newton_step(block[:, free], pull[free], low[free] - dual[free], high[free] - dual[free])
            dual[free], pull = (dual[free] + change).clip(low[free], high[free]), pull - change @ block
        # Weight moves from a row j to the row i that wants it most. At the optimum no pair gains.
        can_rise, can_fall = np.where(dual < high, pull, -np.inf), np.where(dual > low, pull, np.inf)
        i, least = can_rise.argmax(), can_fall.min()
        if can_rise[i] - least <= eps**0.75:
            intercept = (can_rise[i] + least) / 2
            scores = kernel_matrix(queries, x[dual != 0], *shape) @ dual[dual != 0] + intercept
            return {"dual": dual, "intercept": intercept, "scores": scores}
        gaps, curvatures = np.maximum(pull[i] - can_fall, 0), np.maximum(diagonal[i] + diagonal - 2 * row(i), eps)
        j = (gaps * gaps / curvatures).argmax()
        rise, fall = high[i] - dual[i], dual[j] - low[j]
        amount = min(gaps[j] / curvatures[j], rise, fall)
        dual[i] = high[i] if amount == rise else dual[i] + amount
        dual[j] = low[j] if amount == fall else dual[j] - amount
        pull -= amount * (row(i) - row(j))
    raise ValueError(f"{_STEPS:,} steps find no optimum: scale x, or lower c")


def _newton_step(kernel: Array, pull: Array, down: Array, up: Array) -> Array:
    """For all rows between their bounds at once, as far as the bounds allow. On unscaled features, pairs crawl."""
    damped = kernel + np.diag(kernel.diagonal() + 1) * (len(pull) * np.finfo(pull.dtype).eps)
    toward, balance = np.linalg.solve(damped, np.column_stack([pull - pull.mean(), np.ones_like(pull)])).T
    step = toward - balance * (toward.sum() / balance.sum())
    step -= step.mean()
    return step * np.min(np.where(step > 0, up, down)[step != 0] / step[step != 0], initial=1)


def kernel_matrix(a: Array, b: Array, kernel: str, gamma: float, degree: int = 3, coef0: float = 1.0) -> Array:
    require_choice("kernel", kernel, ("linear", "polynomial", "rbf"))
    require_positive(gamma=gamma)
    require_count("degree", degree)
    require_not_negative(coef0=coef0)
    if kernel == "rbf":
        return np.exp(-gamma * squared_distances(a, b))
    return a @ b.T if kernel == "linear" else (gamma * (a @ b.T) + coef0) ** degree
