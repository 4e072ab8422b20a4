"""Gaussians fitted to weighted rows, for classes and for the components of a mixture."""

import math
from functools import partial
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import State
from refbench.adapters.portable._arrays import BLOCK, identity

_CANCELLATION = 8
"""A square is multiplied out only while squared means are at most so many variances."""


def moments(xp: Any, x: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """Means and covariances for weights (groups, rows), each row of which sums to one. x must be about centred."""

    def spread(weights: Tensor, means: Tensor) -> Tensor:
        deviations = x - means[:, None]
        return xp.gram(deviations * weights[:, :, None], deviations)

    means = weights @ x
    return means, _by_groups(xp, spread, (weights, means), x)


def diagonal_moments(xp: Any, x: Tensor, squares: Tensor, weights: Tensor, floor: float) -> tuple[Tensor, Tensor]:
    """As `moments`, but with only the variances, to which `floor` is added. `squares` is x²."""

    def spread(weights: Tensor, means: Tensor) -> Tensor:
        return (weights[:, None] @ (x - means[:, None]) ** 2)[:, 0]

    means = weights @ x
    rough = weights @ squares - means * means
    cancels = xp.any(means * means > _CANCELLATION * (rough + floor))
    return means, xp.mend(cancels, lambda: _by_groups(xp, spread, (weights, means), x), rough) + floor


def log_densities(xp: Any, x: Tensor, means: Tensor, covariances: Tensor, squares: Tensor | None = None) -> Tensor:
    """As (groups, rows). Covariances with two axes are diagonal, and given x² they mostly take just two products."""
    if len(covariances.shape) == 2:
        roots, whitening = xp.sqrt(covariances), 1 / covariances
    else:
        factors = xp.cholesky(covariances)
        roots = xp.diagonal(factors)
        whitening = xp.solve_lower(factors, xp.broadcast_to(identity(xp, x.shape[1], x), factors.shape))

    def squared_distances(means: Tensor, whitening: Tensor) -> Tensor:
        deviations = x - means[:, None]
        if len(covariances.shape) == 2:
            return ((deviations * deviations) @ whitening[:, :, None])[:, :, 0]
        whitened = xp.inner(whitening, deviations)
        return xp.sum(whitened * whitened, axis=1)

    constants = xp.sum(xp.log(roots * math.sqrt(2 * math.pi)), axis=1, keepdims=True)
    exact = partial(_by_groups, xp, squared_distances, (means, whitening), x)
    if squares is None:
        return -0.5 * exact() - constants
    lengths = xp.sum(means * means * whitening, axis=1, keepdims=True)
    rough = xp.matrix_transpose(xp.inner(squares, whitening) - xp.inner(x, 2 * means * whitening)) + lengths
    return -0.5 * xp.mend(xp.max(lengths) > _CANCELLATION * x.shape[1], exact, rough) - constants


def _by_groups(xp: Any, function: Any, parts: State, x: Tensor) -> Tensor:
    """All groups at once if that many copies of x fit, and else one by one."""
    if parts[0].shape[0] * x.shape[0] * x.shape[1] <= BLOCK:
        return function(*parts)
    return xp.scan(lambda *one: ((), (function(*(part[None] for part in one))[0],)), (), parts)[1][0]
