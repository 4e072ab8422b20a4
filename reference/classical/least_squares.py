"""Linear least squares, plain and penalized."""

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import (
    centre,
    encode,
    independent_directions,
    is_classes,
    polynomial,
    require_not_negative,
)


def linear_regression(x: Array, y: Array, *, fit_intercept: bool = True, degree: int = 1) -> Named:
    """The `coef` and `intercept` that minimize |x @ coef + intercept - y|², for x (rows, features) and y (rows,).

    Where the features are collinear, the shortest such `coef`. With a `degree`, the features are all products of up to
    that many columns: a, b, a², ab, b².
    """
    x = polynomial(x, degree)
    return (
        penalized(x, y, 0)
        if fit_intercept
        else {"coef": _shortest(x, y, np.zeros_like(x[0])), "intercept": y.dtype.type(0)}
    )


def ridge(x: Array, y: Array, *, l2: float = 0.1) -> Named:
    """The `coef` and `intercept` that minimize mean((x @ coef + intercept - y)²)/2 + l2/2·|coef|²."""
    require_not_negative(l2=l2)
    return penalized(x, y, l2 * len(x))


def penalized(x: Array, y: Array, alpha: float) -> Named:
    """Minimizes |x @ coef + intercept - y|² + alpha·|coef|², for each column of y if it has several."""
    require_not_negative(alpha=alpha)
    magnitudes = np.linalg.norm(x, axis=0) * (alpha == 0)
    (x, x_mean), (y, y_mean), width = centre(x), centre(y), x.shape[1]
    if alpha:  # the penalty is a row for each feature, whose target is zero
        x = np.concatenate([x, np.eye(width, dtype=x.dtype) * float(alpha) ** 0.5])
        y = np.concatenate([y, np.zeros((width, *y.shape[1:]), y.dtype)])
    coef = _shortest(x, y, magnitudes, refine=alpha > 0)
    return {"coef": coef, "intercept": y_mean - x_mean @ coef}


def ridge_scores(x: Array, y: Array, queries: Array, alpha: float) -> Array:
    """The learner inside the meta-algorithms. For classes it regresses ±1 for each, and scores (queries, classes)."""
    fitted = penalized(x, np.where(encode(y)[1], 1, -1).astype(x.dtype) if is_classes(y) else y, alpha)
    return queries @ fitted["coef"] + fitted["intercept"]


def _shortest(a: Array, b: Array, magnitudes: Array, refine: bool = False) -> Array:
    """The shortest w that minimizes |a @ w - b|. To `refine` it recovers the digits of one that a penalty dwarfs."""
    u, singular, vt, lengths = independent_directions(a, magnitudes)
    root = (vt / lengths).T / singular  # of the inverse of aᵀa
    w = root @ (u.T @ b)
    if refine:
        w = w + root @ (root.T @ (a.T @ (b - a @ w)))
    if len(singular) < a.shape[1]:
        row_space, _ = np.linalg.qr((vt * lengths).T)
        w = row_space @ (row_space.T @ w)
    return w
