"""Keeps cases away from decisions that rounding could flip. There, a right answer could differ from the truth."""

import numpy as np

from refbench.reference.arrays import Array
from refbench.reference.classical.neighbours import distance_blocks, squared_distances
from refbench.reference.classical.tables import nonzero
from refbench.suite.judging.problem import Undefined
from refbench.suite.precision import Precision


def clearly_nearest(points: Array, candidates: Array, k: int, precision: Precision) -> Array:
    """For each point, whether its k nearest candidates are nearer than all others by more than rounding can change."""
    if k >= len(candidates):
        return np.ones(len(points), bool)
    ranked = (np.partition(block, k, axis=1) for block in distance_blocks(points, candidates))
    last, rival = np.sqrt(np.hstack([(block[:, :k].max(1), block[:, k]) for block in ranked]))
    return rival - last > _blur(points, rival, precision)


def off_borders(points: Array, centres: Array, precision: Precision) -> Array:
    """The same array if each point clearly has a nearest centre. Else a copy with the others pushed to their side."""
    close = ~clearly_nearest(points, centres, 1, precision)
    if not close.any():
        return points
    distances = np.sqrt(squared_distances(points[close], centres))
    own, rival = distances.argsort(1).T[:2]
    away, reach = centres[own] - centres[rival], np.sort(distances)[:, 1]
    moved = points.copy()
    moved[close] += (
        away * (3 * _blur(points[close], reach, precision) * reach / nonzero(np.vecdot(away, away)))[:, None]
    )
    return moved


def _blur(points: Array, distances: Array, precision: Precision) -> Array:
    return 8 * precision.eps * np.sqrt(np.vecdot(points, points)) + np.sqrt(precision.eps) * distances


def stand_ins(clear: Array) -> Array:
    """Indices that keep each clear row and repeat clear ones in place of the rest, so that shapes stay the same."""
    if not clear.any():
        raise Undefined("every row of this case is on the edge of a decision")
    indices = np.arange(len(clear))
    indices[~clear] = np.resize(np.flatnonzero(clear), (~clear).sum())
    return indices


def separated(x: Array, count: int, precision: Precision) -> Array:
    """x with the `count` largest values of each row raised, if need be, until no rounding can reorder them."""
    places = np.argsort(x)[..., -count:]
    values = np.take_along_axis(x, places, -1)
    for rank in range(1, values.shape[-1]):
        lower = values[..., rank - 1]
        values[..., rank] = np.maximum(values[..., rank], lower + 4 * (precision.eps * np.abs(lower) + precision.tiny))
    raised = x.copy()
    np.put_along_axis(raised, places, values, -1)
    return raised
