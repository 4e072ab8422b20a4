"""Many ridge regressions at once, each on its own weighting of one table's rows."""

from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.portable._arrays import identity, or_one, solve_factored


def fit(xp: Any, x: Tensor, targets: Tensor, weights: Tensor, alpha: Tensor | float) -> tuple[Tensor, Tensor]:
    """The coefficients (models, features, outputs) and intercepts (models, 1, outputs) for weights (models, rows).

    x must be about centred, or exactly if weights of None stand for one model on all rows. An array of penalties,
    (penalties, 1, 1, 1), adds a first axis to both results.
    """
    moved = targets - targets[..., :1, :]
    if weights is None:
        x_means, levels, deviations, weighted = 0 * x[None, :1], xp.mean(moved, axis=0)[None, None], x[None], x[None]
    else:
        shares = (weights / xp.sum(weights, axis=1, keepdims=True))[:, None]
        x_means, levels = shares @ x, shares @ moved
        deviations = x - x_means
        weighted = deviations * weights[:, :, None]
    unit = identity(xp, x.shape[1], x)
    matrices = xp.gram(weighted, deviations) + alpha * unit
    # Where rounding has swallowed the penalty of dependent columns, a floor at that level stands in for it.
    factors = xp.cholesky(matrices)
    floored = xp.cholesky(matrices + unit * or_one(xp, matrices) * (8 * x.shape[1] * xp.eps(x)))
    factors = xp.where(xp.all(xp.diagonal(factors) > 0, axis=-1)[..., None, None], factors, floored)
    moments = xp.gram(weighted, moved - levels)
    coef = solve_factored(xp, factors, xp.broadcast_to(moments, (*factors.shape[:-1], moments.shape[-1])))
    # The normal equations square the condition number, and one correction from the true residuals wins it back.
    coef = coef + solve_factored(xp, factors, xp.gram(weighted, moved - levels - deviations @ coef) - alpha * coef)
    return coef, levels - x_means @ coef + targets[..., :1, :]


def scores(xp: Any, x: Tensor, targets: Tensor, weights: Tensor, queries: Tensor, alpha: Tensor | float) -> Tensor:
    """Each model's predictions, as (models, queries, outputs)."""
    origin = xp.mean(x, axis=0)
    coef, intercept = fit(xp, x - origin, targets, weights, alpha)
    return (queries - origin) @ coef + intercept


def signs(xp: Any, y: Tensor, classes: int, like: Tensor) -> Tensor:
    """The targets that make it a classifier."""
    return 2 * xp.one_hot(y, classes, like.dtype) - 1
