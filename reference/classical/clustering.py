"""Clustering."""

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.neighbours import distance_blocks, squared_distances
from refbench.reference.classical.tables import encode, nonzero, require_count, require_positive


def kmeans(
    x: Array,
    centres: Array,
    *,
    steps: int = 10,
    relocate_empty: bool = False,
    queries: Array | None = None,
    draws: Array | None = None,
) -> Named:
    """Lloyd's algorithm from the given centres: `steps` times, move each centre to the mean of the rows nearest to it.

    First each of any uniform `draws` adds a centre by k-means++: the row at that quantile of the squared distances to
    the centres so far. A centre with no rows stays where it is, or with `relocate_empty` takes the row that is
    farthest from its own. Returns the `centres`, each row's nearest as `labels`, the sum of squared distances to
    those as `inertia`, and the nearest centre to each of any `queries` as `predictions`.
    """
    require_count("steps", steps, least=0)
    for draw in () if draws is None else draws:
        if not 0 <= draw <= 1:
            raise ValueError("draws must be from 0 to 1")
        mass = np.cumsum(squared_distances(x, centres).min(1))
        centres = np.concatenate([centres, x[np.searchsorted(mass, draw * mass[-1]), None]])
    near_origin = x - x[0]  # summing these, not the rows themselves, keeps the digits of offset data
    for _ in range(steps):
        distances = squared_distances(x, centres)
        labels = distances.argmin(1)
        if relocate_empty:
            empty = np.setdiff1d(np.arange(len(centres)), labels)
            labels[np.argsort(-distances.min(1))[: len(empty)]] = empty
        members = (labels == np.arange(len(centres))[:, None]).astype(x.dtype)  # (centres, rows)
        counts = members.sum(1, keepdims=True)
        centres = np.where(counts > 0, x[0] + members @ near_origin / nonzero(counts), centres)
    distances = squared_distances(x, centres)
    fitted = {"centres": centres, "labels": distances.argmin(1), "inertia": distances.min(1).sum()}
    return fitted if queries is None else fitted | {"predictions": squared_distances(queries, centres).argmin(1)}


def label_propagation(x: Array, y: Array, centres: Array, *, steps: int = 10, percentile: int = 90) -> Named:
    """Clusters x by `kmeans`, reads y only at the row nearest to each centre, and gives that class to the cluster.

    Returns those `representatives`, and the `labels`. A row that is farther from its centre than that `percentile` of
    its cluster is an outlier, and gets -1.
    """
    require_count("percentile", percentile, 100, least=0)
    if (encode(y)[0] < 0).any():
        raise ValueError("y must not be negative, since -1 marks an outlier")
    distances = squared_distances(x, kmeans(x, centres, steps=steps)["centres"])
    representatives, clusters, own = distances.argmin(0), distances.argmin(1), distances.min(1)
    labels = y[representatives].astype(int)[clusters]
    for cluster in np.unique(clusters):
        ranked = np.sort(own[clusters == cluster])
        labels[(clusters == cluster) & (own > ranked[percentile * (len(ranked) - 1) // 100])] = -1
    return {"representatives": representatives, "labels": labels}


def silhouette(x: Array, labels: Array) -> Named:
    """(b - a)/max(a, b) for each of the `rows`, and their mean as `score`.

    a is the mean distance to the rest of the row's cluster, and b to the nearest other cluster. A lone row has 0.
    """
    members = encode(labels, "labels")[1]
    counts = members.sum(0, dtype=x.dtype)
    sums = np.concatenate([np.sqrt(block) @ members.astype(x.dtype) for block in distance_blocks(x, x)])
    others = counts[members.argmax(1)] - 1
    own, rival = sums[members] / nonzero(others), np.where(members, np.inf, sums / counts).min(1)
    rows = np.where(others > 0, (rival - own) / nonzero(np.maximum(own, rival)), 0)
    return {"rows": rows, "score": rows.mean()}


def dbscan(x: Array, *, radius: float = 0.5, min_points: int = 5) -> Named:
    """A row is `core` if `min_points` rows, itself included, are within `radius`. Chains of such rows are clusters.

    Returns `labels` too. Any other row joins the cluster of a core row within the radius, or else is noise, -1.
    """
    require_count("min_points", min_points)
    rows, others = pairs_within(x, radius)
    core = np.bincount(rows, minlength=len(x)) >= min_points
    chained = core[rows] & core[others]
    roots, nearby = connected(len(x), rows[chained], others[chained]), np.full(len(x), len(x))
    np.minimum.at(nearby, rows[core[others]], roots[others[core[others]]])
    return {"labels": np.where(nearby < len(x), np.searchsorted(np.unique(roots[core]), nearby), -1), "core": core}


def pairs_within(x: Array, radius: float) -> tuple[Array, Array]:
    require_positive(radius=radius)
    found, done = [], 0
    for block in distance_blocks(x, x):
        found.append(np.flatnonzero(block <= radius**2) + done)
        done += block.size
    return np.divmod(np.concatenate(found), len(x))


def connected(count: int, tails: Array, heads: Array) -> Array:
    """For each node of an undirected graph, the lowest node that it can reach."""
    roots = np.arange(count)
    while (roots[tails] != roots[heads]).any():
        ends = roots[tails], roots[heads]
        np.minimum.at(roots, np.maximum(*ends), np.minimum(*ends))
        while (roots != roots[roots]).any():
            roots = roots[roots]
    return roots
