"""Regression with an L1 penalty, by coordinate descent."""

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import centre, require_not_negative

_SWEEPS = 100_000


def lasso(x: Array, y: Array, *, l1: float = 0.1) -> Named:
    """The `coef` and `intercept` that minimize mean((x @ coef + intercept - y)²)/2 + l1·|coef|₁."""
    return elastic_net(x, y, l1=l1, l2=0)


def elastic_net(x: Array, y: Array, *, l1: float = 0.1, l2: float = 0.1) -> Named:
    """The `coef` and `intercept` that minimize mean((x @ coef + intercept - y)²)/2 + l1·|coef|₁ + l2/2·|coef|²."""
    require_not_negative(l1=l1, l2=l2)
    (x, x_mean), (y, y_mean) = centre(x), centre(y)
    gram, moments, coef = x.T @ x / len(x), x.T @ y / len(x), np.zeros_like(x[0])
    variances = gram.diagonal()
    for sweep in range(1, _SWEEPS):
        if sweep % 20 == 0:
            coef = _along_signs(gram + l2 * np.eye(len(coef), dtype=x.dtype), moments - l1 * np.sign(coef), coef)
        before = coef.copy()
        for j in np.flatnonzero(variances):
            pull = moments[j] - gram[j] @ coef + variances[j] * coef[j]  # on feature j, from what the others leave
            coef[j] = np.sign(pull) * max(abs(pull) - l1, 0) / (variances[j] + l2)
        change, size = (np.max(np.abs(w) * np.sqrt(variances)) for w in (coef - before, coef))
        if change <= 16 * np.finfo(x.dtype).eps * size:
            return {"coef": coef, "intercept": y_mean - x_mean @ coef}
    raise ValueError(f"x is so nearly collinear that {_SWEEPS:,} sweeps find no minimum: raise l1 or l2")


def _along_signs(hessian: Array, moments: Array, coef: Array) -> Array:
    """While no sign changes the problem is quadratic. Newton's steps cross the narrow valleys of correlated features,
    where single coordinates crawl. Each stops where a coefficient reaches zero, and the next goes on without it.
    """
    while True:
        active, step = np.flatnonzero(coef), np.zeros_like(coef)
        block = hessian[np.ix_(active, active)]
        damping = len(active) * np.finfo(coef.dtype).eps * np.diag(block.diagonal())
        step[active] = np.linalg.solve(block + damping, moments[active] - block @ coef[active])
        if not len(crossing := np.flatnonzero(coef * (coef + step) < 0)):
            return coef + step
        shares = -coef[crossing] / step[crossing]
        coef = coef + step * shares.min()
        coef[crossing[shares.argmin()]] = 0
