"""Classifiers that fit a distribution to each class and apply Bayes' rule, with the classes' shares as priors.

Each gives probabilities as (queries, classes), with the classes in ascending order.
"""

import numpy as np
import scipy

from refbench.reference.arrays import Array
from refbench.reference.classical.tables import (
    centre,
    encode,
    independent_directions,
    require_choice,
    require_not_negative,
    require_positive,
)


def lda(x: Array, y: Array, queries: Array) -> Array:
    """Each query's class probabilities, if the classes are Gaussians that share one covariance, of maximum likelihood.

    Directions in which no class varies are ignored.
    """
    groups, log_priors = _groups(x - x[0], y)
    deviations, means = zip(*map(centre, groups), strict=True)
    _, singular, vt, lengths = independent_directions(np.concatenate(deviations), np.linalg.norm(x, axis=0))
    if not len(singular):
        raise ValueError("x does not vary within any class")
    whitening = (vt / lengths).T / singular * len(x) ** 0.5
    centres, origin = centre(np.stack(means))
    centres, points = centres @ whitening, (queries - x[0] - origin) @ whitening
    return scipy.special.softmax(points @ centres.T - np.sum(centres**2, 1) / 2 + log_priors, axis=1)


def qda(x: Array, y: Array, queries: Array, *, shrinkage: float = 0.0) -> Array:
    """Each query's class probabilities, if each class is a Gaussian with a covariance of its own.

    That is (1 - shrinkage)·S + shrinkage·I, where S is the estimate of maximum likelihood.
    """
    if not 0 <= shrinkage <= 1:
        raise ValueError(f"shrinkage must be from 0 to 1, not {shrinkage!r}")
    groups, log_priors = _groups(x, y)
    identity, densities = np.eye(x.shape[1], dtype=x.dtype), []
    for deviations, mean in map(centre, groups):
        covariance = (1 - shrinkage) * (deviations.T @ deviations) / len(deviations) + shrinkage * identity
        densities.append(log_gaussian(queries - mean, covariance, "shrinkage"))
    return scipy.special.softmax(np.stack(densities, 1) + log_priors, axis=1)


def naive_bayes(
    x: Array, y: Array, queries: Array, *, kind: str = "gaussian", smoothing: float = 1.0, floor: float = 1e-9
) -> Array:
    """Each query's class probabilities, if the features are independent within a class.

    gaussian: each variance is raised by `floor` times the largest variance of any feature.
    multinomial: x holds counts, and `smoothing` is added to each class's total of each feature.
    """
    require_choice("kind", kind, ("gaussian", "multinomial"))
    require_not_negative(floor=floor)
    require_positive(smoothing=smoothing)
    groups, log_priors = _groups(x, y)
    if kind == "gaussian":
        least = floor * centre(x)[0].var(0).max()
        densities = [log_gaussian(queries - m, np.mean(d * d, 0) + least, "floor") for d, m in map(centre, groups)]
    else:
        for name, counts in {"x": x, "queries": queries}.items():
            if (counts < 0).any():
                raise ValueError(f"{name} must hold counts, and has a negative value")
        totals = (group.sum(0) + smoothing for group in groups)
        densities = [queries @ np.log(total / total.sum()) for total in totals]
    return scipy.special.softmax(np.stack(densities, 1) + log_priors, axis=1)


def log_gaussian(deviations: Array, covariance: Array, remedy: str) -> Array:
    """The log density at rows that are `deviations` from the mean. A vector stands for a diagonal covariance."""
    singular = ValueError(
        f"x has a class or component whose covariance is singular. Drop dependent columns, or raise any {remedy}."
    )
    if covariance.ndim == 1:
        if not covariance.all():
            raise singular
        roots = np.sqrt(covariance)
        whitened = deviations / roots
    else:
        factor, failed = scipy.linalg.get_lapack_funcs("potrf", [covariance])(covariance, lower=True)
        roots = factor.diagonal()
        if failed or (roots**2 <= len(roots) * np.finfo(roots.dtype).eps * covariance.diagonal()).any():
            raise singular
        whitened = scipy.linalg.solve_triangular(factor, deviations.T, lower=True).T
    return -np.vecdot(whitened, whitened) / 2 - np.log(roots * (2 * np.pi) ** 0.5).sum()


def _groups(x: Array, y: Array) -> tuple[list[Array], Array]:
    members = encode(y)[1]
    return [x[rows] for rows in members.T], np.log(members.mean(0)).astype(x.dtype)
