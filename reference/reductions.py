"""Summaries along an axis."""

import numpy as np

from refbench.reference.arrays import Array, Differentiable, Gradients, Named


def reductions(
    x: Array,
    *,
    statistic: str = "sum",
    axis: int | None = -1,
    correction: int = 0,
    lower_median: bool = False,
    first_maximum: bool = False,
    projection: Array | None = None,
) -> Differentiable:
    """The sum, mean, variance, maximum, median or (Euclidean) norm along `axis`, or of everything if it is None.

    The variance divides by n - correction. An even count's median is the mean of the middle two, or with `lower_median`
    the lower. Tied maxima share the gradient, unless `first_maximum`. The norm's gradient at zero is zero.
    With a `projection` matrix, each row r of x gives the statistic of projection @ r; frameworks map it over rows.
    """
    values = x if projection is None else x @ projection.T
    lines = values.reshape(-1) if axis is None else np.moveaxis(values, axis, -1)
    y, slope = _summarize(lines, statistic, correction, lower_median, first_maximum)

    def pullback(dy: Array) -> Gradients:
        dlines = np.broadcast_to(dy[..., None] * slope, lines.shape).copy()
        dvalues = dlines.reshape(values.shape) if axis is None else np.moveaxis(dlines, -1, axis)
        return (dvalues if projection is None else dvalues @ projection,)

    return y, pullback


def _summarize(
    x: Array, statistic: str, correction: int, lower_median: bool, first_maximum: bool
) -> tuple[Array, Array]:
    """A statistic of the last axis, and its derivative with respect to each value."""
    n = x.shape[-1]
    match statistic:
        case "sum":
            return x.sum(-1), 1
        case "mean":
            return x.mean(-1), 1 / n
        case "variance":
            centred = x - x.mean(-1, keepdims=True)
            return np.square(centred).sum(-1) / (n - correction), centred * (2 / (n - correction))
        case "norm":
            norm = np.sqrt(np.square(x).sum(-1))
            return norm, x / np.where(norm == 0, 1, norm)[..., None]
        case "maximum":
            largest = x.max(-1)
            chosen = np.arange(n) == x.argmax(-1, keepdims=True) if first_maximum else x == largest[..., None]
            return largest, chosen / np.maximum(chosen.sum(-1, keepdims=True, dtype=x.dtype), 1)
        case "median":
            middle = np.argsort(x)[..., (n - 1) // 2 : (n - lower_median) // 2 + 1]
            slope = np.zeros_like(x)
            np.put_along_axis(slope, middle, 1 / middle.shape[-1], -1)
            return np.take_along_axis(x, middle, -1).mean(-1), slope
    raise ValueError(f"statistic must be sum, mean, variance, norm, maximum or median, not {statistic!r}")


def cumsum(x: Array, *, axis: int = -1) -> Differentiable:
    """y[i] = x[0] + ... + x[i] along `axis`."""

    def pullback(dy: Array) -> Gradients:
        return (np.flip(np.flip(dy, axis).cumsum(axis), axis),)

    return x.cumsum(axis), pullback


def top_k(x: Array, *, k: int = 5) -> Differentiable:
    """The k largest `values` along the last axis, the largest first, and their `indices`."""
    largest = np.argpartition(x, -k)[..., -k:]
    indices = np.take_along_axis(largest, np.argsort(np.take_along_axis(x, largest, -1))[..., ::-1], -1)

    def pullback(d: Named) -> Gradients:
        dx = np.zeros_like(x)
        np.put_along_axis(dx, indices, d["values"], -1)
        return (dx,)

    return {"values": np.take_along_axis(x, indices, -1), "indices": indices}, pullback
