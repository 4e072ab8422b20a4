"""Distances between rows."""

from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import State
from refbench.adapters.portable._arrays import blockwise, centred

_SPARE = 3  # candidates beyond k, in case rounding misranked the closest


def between(xp: Any, a: Tensor, b: Tensor) -> Tensor:
    """A narrow table goes a column at a time, since sums along a short last axis are not vectorized."""
    if a.shape[1] > xp.NARROW:
        return xp.distances(a, b)
    columns = xp.matrix_transpose(b)
    first, *rest = (xp.squared_difference(a[:, j : j + 1], columns[j]) for j in range(a.shape[1]))
    return xp.sqrt(sum(rest, first))


def exact(xp: Any, a: Tensor, b: Tensor) -> Tensor:
    return blockwise(xp, lambda block: (between(xp, block, b),), (a,), b.shape[0] * b.shape[1])[0]


def gaussian_kernel(xp: Any, a: Tensor, b: Tensor, gamma: float) -> Tensor:
    """By one product, unless the rows spread so far beyond the kernel's width that its rounding would show."""
    moved, origin = centred(xp, b)
    near, norms = a - origin, gamma * xp.sum(moved * moved, axis=1)
    exponents = xp.inner(2 * gamma * near, moved) - norms - gamma * xp.sum(near * near, axis=1)[:, None]
    return xp.exp(xp.mend(xp.max(norms) > 32, lambda: -gamma * exact(xp, a, b) ** 2, exponents))


def nearest(xp: Any, queries: Tensor, x: Tensor, k: int) -> Tensor:
    """The indices of each query's k nearest rows, in any order."""
    moved, origin = centred(xp, x)
    half_norms = xp.sum(moved * moved, axis=1) / 2

    def search(block: Tensor) -> State:
        # One product makes a shortlist, and true differences rank it.
        near = block - origin
        closeness = xp.inner(near, moved) - half_norms
        shortlist = xp.top_indices(closeness, min(k + _SPARE, x.shape[0]))
        gaps = xp.take_rows(x, shortlist) - block[:, None]
        squares, lengths = xp.sum(gaps * gaps, axis=2), xp.sum(near * near, axis=1)
        best = xp.top_indices(-squares, k)
        # No row off the list is nearer than its last, but for the product's rounding.
        beyond = lengths - 2 * xp.min(xp.take_along_axis(closeness, shortlist, axis=1), axis=1)
        kth = xp.max(xp.take_along_axis(squares, best, axis=1), axis=1)
        doubt = xp.any(kth > beyond - 32 * xp.eps(x) * lengths)
        found = xp.take_along_axis(shortlist, best, axis=1)
        return (xp.mend(doubt, lambda: xp.top_indices(-exact(xp, block, x), k), found),)

    # A wide table's product wants large blocks. A narrow one's is so quick that fresh memory would cost more.
    return blockwise(xp, search, (queries,), x.shape[0] // (4 if x.shape[1] > 100 else 1) + 1)[0]
