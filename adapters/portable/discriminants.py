"""Classifiers by Bayes' rule."""

from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.portable._arrays import identity, or_one
from refbench.adapters.portable._gaussians import log_densities, moments


def lda(xp: Any, x: Tensor, y: Tensor, queries: Tensor, *, classes: int) -> Tensor:
    x, queries, weights, log_priors = _prepared(xp, x, y, queries, classes)
    means = weights @ x
    deviations = x - xp.take_rows(means, y)
    covariance = xp.gram(deviations, deviations) / x.shape[0]
    scale = or_one(xp, xp.sqrt(xp.diagonal(covariance)))
    variances, axes = xp.eigh(covariance / scale / scale[:, None])
    real = variances > variances[-1] * (x.shape[1] * xp.eps(x))
    whitening = axes / scale[:, None] * xp.where(real, 1 / xp.sqrt(xp.abs(variances)), 0)
    centres = means @ whitening
    return xp.softmax(queries @ xp.inner(whitening, centres) + (log_priors - xp.sum(centres * centres, axis=1) / 2), -1)


def qda(xp: Any, x: Tensor, y: Tensor, queries: Tensor, *, shrinkage: float, classes: int) -> Tensor:
    x, queries, weights, log_priors = _prepared(xp, x, y, queries, classes)
    means, covariances = moments(xp, x, weights)
    covariances = (1 - shrinkage) * covariances + shrinkage * identity(xp, x.shape[1], x)
    return xp.softmax(xp.matrix_transpose(log_densities(xp, queries, means, covariances)) + log_priors, -1)


def naive_bayes(
    xp: Any, x: Tensor, y: Tensor, queries: Tensor, *, kind: str, smoothing: float, floor: float, classes: int
) -> Tensor:
    if kind == "multinomial":
        members = xp.one_hot(y, classes, x.dtype)
        totals = xp.gram(members, x) + smoothing
        evidence = xp.inner(queries, xp.log(totals / xp.sum(totals, axis=1, keepdims=True)))
        return xp.softmax(evidence + xp.log(xp.mean(members, axis=0)), -1)
    x, queries, weights, log_priors = _prepared(xp, x, y, queries, classes)
    means = weights @ x
    variances = weights @ (x - xp.take_rows(means, y)) ** 2
    priors = xp.exp(log_priors)
    overall = xp.matmul(priors, variances + (means - xp.matmul(priors, means)) ** 2)
    densities = log_densities(xp, queries, means, variances + floor * xp.max(overall))
    return xp.softmax(xp.matrix_transpose(densities) + log_priors, -1)


def _prepared(xp: Any, x: Tensor, y: Tensor, queries: Tensor, classes: int) -> tuple[Tensor, ...]:
    """Both tables near the origin, the weights (classes, rows) that average each class, and the log priors."""
    moved = x - x[0]
    middle, members = xp.mean(moved, axis=0), xp.astype(xp.indices(classes, y)[:, None] == y, x.dtype)
    counts = xp.sum(members, axis=1)
    return moved - middle, queries - x[0] - middle, members / counts[:, None], xp.log(counts / x.shape[0])
