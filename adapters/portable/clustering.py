"""Clustering."""

import math
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Round, Scanned, State
from refbench.adapters.portable import _distances
from refbench.adapters.portable._arrays import blockwise, identity, or_one
from refbench.adapters.portable._gaussians import diagonal_moments, log_densities, moments
from refbench.adapters.trees import Tree


def kmeans(xp: Any, x: Tensor, centres: Tensor, *, steps: int, queries: Tensor | None, draws: Tensor | None) -> Tree:
    origin = xp.mean(x, axis=0)  # distances by products need data near the origin
    x, centres = x - origin, centres - origin
    centres = _lloyd(xp, x, centres if draws is None else _plus_plus(xp, x, centres, draws), steps)
    labels = _nearest(xp, x, centres)
    fitted = {"centres": centres + origin, "labels": labels, "inertia": xp.sum(_gaps(xp, x, centres, labels))}
    return fitted if queries is None else fitted | {"predictions": _nearest(xp, queries - origin, centres)}


def label_propagation(xp: Any, x: Tensor, y: Tensor, centres: Tensor, *, steps: int, percentile: int) -> Tree:
    origin, count = xp.mean(x, axis=0), centres.shape[0]
    distances = _distances.exact(xp, _lloyd(xp, x - origin, centres - origin, steps), x - origin)
    representatives, clusters, own = (
        xp.argmax(-distances, axis=1),
        xp.argmax(-distances, axis=0),
        xp.min(distances, axis=0),
    )
    order = xp.argsort(own)
    reached = xp.cumsum(xp.astype(xp.indices(count, y)[:, None] == xp.take_rows(clusters, order), xp.index), axis=1)
    last = xp.sum(xp.astype(reached <= percentile * (reached[:, -1:] - 1) // 100, xp.index), axis=1)
    inside = own <= xp.take_rows(xp.take_rows(own, xp.take_rows(order, last)), clusters)
    labels = xp.where(inside, xp.take_rows(xp.take_rows(y, representatives), clusters), -1)
    return {"representatives": representatives, "labels": labels}


def silhouette(xp: Any, x: Tensor, labels: Tensor, *, classes: int) -> Tree:
    members = xp.one_hot(labels, classes, x.dtype)
    (sums,) = blockwise(xp, lambda block: (_distances.between(xp, block, x) @ members,), (x,), x.shape[0] * x.shape[1])
    counts = xp.sum(members, axis=0)
    companions = xp.take_rows(counts, labels) - 1
    inside = xp.sum(sums * members, axis=1) / or_one(xp, companions)
    outside = xp.min(xp.where(members > 0, math.inf, sums / counts), axis=1)
    rows = xp.sign(companions) * (outside - inside) / or_one(xp, xp.maximum(inside, outside))
    return {"rows": rows, "score": xp.mean(rows)}


def dbscan(xp: Any, x: Tensor, *, radius: float, min_points: int) -> Tree:
    size, rows = x.shape[0], xp.indices(x.shape[0], x)

    def neighbourhoods(block: Tensor) -> State:
        near = _distances.between(xp, block, x) <= radius
        return near, xp.sum(xp.astype(near, x.dtype), axis=1) >= min_points

    near, core = blockwise(xp, neighbourhoods, (x,), size * x.shape[1])

    def highest_nearby(roots: Tensor) -> Tensor:
        """Among the core rows in reach, or -1. It is found in floats, whose maxima are the quickest."""
        offered = xp.astype(xp.where(core, roots + 1, 0), x.dtype)
        (found,) = blockwise(xp, lambda block: (xp.max(xp.astype(block, x.dtype) * offered, axis=1),), (near,), size)
        return xp.astype(found, xp.index) - 1

    def join(roots: Tensor, _: Tensor) -> Round:
        """Hang each group under the highest that it touches, and shorten the chains that this makes."""
        found = highest_nearby(roots)
        wanted = xp.where(core, found, roots)
        joined = xp.maximum(xp.segment_max(wanted, roots, size), wanted)
        (joined,) = xp.repeat(size.bit_length(), lambda up: (xp.take_rows(up, up),), (joined,))
        return (joined, found), xp.all(joined == roots)

    roots, found = xp.until(size, join, (rows, rows))
    numbers = xp.cumsum(xp.astype(core & (roots == rows), xp.index), axis=0) - 1
    return {"labels": xp.where(found < 0, found, xp.take_rows(numbers, xp.maximum(found, 0))), "core": core}


def gaussian_mixture(
    xp: Any,
    x: Tensor,
    means: Tensor,
    *,
    steps: int,
    diagonal: bool,
    floor: float,
    picks: Tensor | None,
    noise: Tensor | None,
) -> Tree:
    origin, count = xp.mean(x, axis=0), means.shape[0]
    x, unit = x - origin, xp.ones_like(origin) if diagonal else identity(xp, x.shape[1], x)
    squares = x * x

    def joint(weights: Tensor, means: Tensor, covariances: Tensor) -> Tensor:
        return log_densities(xp, x, means, covariances, squares if diagonal else None) + xp.log(weights)[:, None]

    def step(*model: Tensor) -> State:
        scores = joint(*model)
        shares = xp.exp(scores - xp.max(scores, axis=0))
        shares = shares / xp.sum(shares, axis=0)
        totals = xp.sum(shares, axis=1)
        if diagonal:
            return totals / x.shape[0], *diagonal_moments(xp, x, squares, shares / totals[:, None], floor)
        means, covariances = moments(xp, x, shares / totals[:, None])
        return totals / x.shape[0], means, covariances + floor * unit

    spread = (xp.maximum(xp.mean(squares, axis=0) - xp.mean(x, axis=0) ** 2, 0) + floor) * unit
    start = xp.ones_like(means[:, 0]) / count, means - origin, xp.stack([spread] * count, axis=0)
    weights, means, covariances = xp.repeat(steps, step, start)
    likelihood = xp.mean(xp.logsumexp(joint(weights, means, covariances), axis=0))
    fitted = {"weights": weights, "means": means + origin, "covariances": covariances, "log_likelihood": likelihood}
    if picks is None or noise is None:
        return fitted
    factors = xp.take_rows(xp.sqrt(covariances) if diagonal else xp.cholesky(covariances), picks)
    shaped = factors * noise if diagonal else xp.sum(factors * noise[:, None], axis=2)
    return fitted | {"samples": xp.take_rows(means, picks) + shaped + origin}


def _lloyd(xp: Any, x: Tensor, centres: Tensor, steps: int) -> Tensor:
    def step(centres: Tensor) -> State:
        members = xp.one_hot(_nearest(xp, x, centres), centres.shape[0], x.dtype)
        counts = xp.sum(members, axis=0)[:, None]
        return (xp.where(counts > 0, xp.gram(members, x) / counts, centres),)

    return xp.repeat(steps, step, (centres,))[0]


def _plus_plus(xp: Any, x: Tensor, centres: Tensor, draws: Tensor) -> Tensor:
    def add(gaps: Tensor, draw: Tensor) -> Scanned:
        mass = xp.cumsum(gaps, axis=0)
        centre = xp.take_rows(x, xp.sum(xp.astype(mass < draw * mass[-1], xp.index)))
        return (xp.minimum(gaps, xp.sum((x - centre) ** 2, axis=1)),), (centre,)

    _, (added,) = xp.scan(add, (_gaps(xp, x, centres, _nearest(xp, x, centres)),), (draws,))
    return xp.concat([centres, added], axis=0)


def _nearest(xp: Any, x: Tensor, centres: Tensor) -> Tensor:
    return xp.argmax(xp.inner(x, centres) - xp.sum(centres * centres, axis=1) / 2, axis=1)


def _gaps(xp: Any, x: Tensor, centres: Tensor, labels: Tensor) -> Tensor:
    """Each row's squared distance to its centre."""

    def gaps(rows: Tensor, labels: Tensor) -> State:
        return (xp.sum((rows - xp.take_rows(centres, labels)) ** 2, axis=1),)

    return blockwise(xp, gaps, (x, labels), 4 * x.shape[1])[0]
