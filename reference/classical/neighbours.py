"""Distances, and prediction from the nearest examples."""

from collections.abc import Iterator

import numpy as np

from refbench.reference.arrays import Array
from refbench.reference.classical.tables import encode, is_classes, require_count

_BLOCK = 2**22  # values held at once
_LEAST_ROWS = 256  # fewer would make the product wait for memory


def distance_blocks(a: Array, b: Array) -> Iterator[Array]:
    """|a[i] - b[j]|² for every pair of rows, a block of a's rows at a time.

    |a|² - 2a·b + |b|² is fast, but cancels for rows that are close compared with their length. So the origin moves
    into the data, and pairs that still lose more than four bits are taken again from their differences.
    """
    sample = np.sort(b[:: len(b) // 1000 + 1], axis=0)
    origin = sample[len(sample) // 2]  # values of the data, so that whole numbers stay exact and their ties stay ties
    moved = b - origin
    norms, size = np.vecdot(moved, moved), max(_BLOCK // len(b), _LEAST_ROWS)
    for start in range(0, len(a), size):
        block = a[start : start + size]
        near = block - origin
        lengths = np.vecdot(near, near)[:, None] + norms
        squares = -2 * near @ moved.T
        squares += lengths
        lengths /= 16
        cancelled = np.flatnonzero(squares < lengths)
        for pairs in np.array_split(cancelled, len(cancelled) * a.shape[1] // _BLOCK + 1):
            differences = block[pairs // len(b)] - b[pairs % len(b)]
            squares.flat[pairs] = np.vecdot(differences, differences)
        yield squares


def squared_distances(a: Array, b: Array) -> Array:
    return np.concatenate(list(distance_blocks(a, b)))


def nearest(queries: Array, x: Array, k: int) -> Array:
    """The indices of the k rows of x nearest to each query, in no order."""
    return np.concatenate(
        [np.argpartition(block, k - 1, axis=1)[:, :k].copy() for block in distance_blocks(queries, x)]
    )


def pairwise_distances(a: Array, b: Array) -> Array:
    """The Euclidean distance |a[i] - b[j]| for every pair of rows."""
    return np.sqrt(squared_distances(a, b))


def knn(x: Array, y: Array, queries: Array, *, k: int = 5) -> Array:
    """Predict each query from the k rows of x nearest to it in Euclidean distance.

    Integer y are classes: the commonest wins, and the lowest wins a tied vote. Other y, of any shape, are averaged.
    """
    require_count("k", k, len(x))
    if not is_classes(y):
        return y[nearest(queries, x, k)].mean(1)
    classes, members = encode(y)
    return classes[members[nearest(queries, x, k)].sum(1).argmax(1)]
