"""Mixtures of Gaussians."""

import numpy as np
import scipy

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.discriminants import log_gaussian
from refbench.reference.classical.tables import centre, require_count, require_not_negative
from refbench.reference.shapes import require_ids


def gaussian_mixture(
    x: Array,
    means: Array,
    *,
    steps: int = 10,
    diagonal: bool = False,
    floor: float = 1e-6,
    picks: Array | None = None,
    noise: Array | None = None,
) -> Named:
    """Expectation maximization from the given means, equal weights, and the variance of each feature in all of x.

    `floor` is added to every variance. Returns the `weights`, `means`, `covariances` (only variances if `diagonal`),
    and the rows' mean `log_likelihood`. Given the components that are `picks` and standard normal `noise`, it adds
    `samples`: the mean, plus the covariance's Cholesky factor times the noise.
    """
    require_count("steps", steps)
    require_not_negative(floor=floor)
    if (picks is None) != (noise is None):
        raise ValueError("picks and noise go together")
    x, origin = centre(x)
    means, identity = means - origin, np.ones_like(x[0]) if diagonal else np.eye(x.shape[1], dtype=x.dtype)
    weights = np.full(len(means), 1 / len(means), x.dtype)
    covariances = np.stack([(x.var(0) + floor) * identity] * len(means))
    for _ in range(steps):
        shares = scipy.special.softmax(log_joint(x, weights, means, covariances), axis=0)
        if not (totals := shares.sum(1)).all():
            raise ValueError(f"means[{totals.argmin()}] is so far from x that it gets no row")
        weights, shares = totals / len(x), shares / totals[:, None]
        means = shares @ x
        for k, deviations in enumerate(x - mean for mean in means):
            spread = shares[k] @ deviations**2 if diagonal else deviations.T * shares[k] @ deviations
            covariances[k] = spread + floor * identity
    likelihood = scipy.special.logsumexp(log_joint(x, weights, means, covariances), axis=0).mean()
    fitted = {"weights": weights, "means": means + origin, "covariances": covariances, "log_likelihood": likelihood}
    if picks is None or noise is None:
        return fitted
    require_ids("picks", picks, len(means))
    spread = (
        np.sqrt(covariances)[picks] * noise
        if diagonal
        else (np.linalg.cholesky(covariances)[picks] @ noise[..., None])[..., 0]
    )
    return fitted | {"samples": fitted["means"][picks] + spread}


def log_joint(x: Array, weights: Array, means: Array, covariances: Array) -> Array:
    """log p(component, row), as (components, rows)."""
    densities = [log_gaussian(x - mean, c, "floor") for mean, c in zip(means, covariances, strict=True)]
    return np.stack(densities) + np.log(weights)[:, None]
