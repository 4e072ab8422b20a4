"""Transformations of a table's columns."""

import math
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.portable._arrays import column_sums, monomials, or_one


def preprocessing(
    xp: Any, x: Tensor, queries: Tensor, *, step: str, degree: int, categories: tuple[int, ...] = ()
) -> Tensor:
    if step == "standardize":
        shift = column_sums(xp, x - x[0]) / x.shape[0]
        deviation = xp.sqrt(column_sums(xp, (x - x[0] - shift) ** 2) / x.shape[0])
        return (queries - x[0] - shift) / or_one(xp, deviation)
    if step == "min_max":
        low = xp.min(x, axis=0)
        return (queries - low) / or_one(xp, xp.max(x, axis=0) - low)
    if step == "polynomial":
        return monomials(xp, queries, degree)
    if step == "one_hot":
        columns = _sorted_columns(xp, x)
        marks = [queries[:, j, None] == _distinct(xp, columns[j], count) for j, count in enumerate(categories)]
        return xp.astype(xp.concat(marks, axis=1), x.dtype)
    missing = xp.isnan(x)
    counts = xp.sum(xp.astype(~missing, xp.index), axis=0)
    if step == "impute_mean":
        low = xp.min(xp.where(missing, math.inf, x), axis=0)
        rough = low + column_sums(xp, xp.where(missing, 0, x - low)) / xp.astype(counts, x.dtype)
        fill = rough + column_sums(xp, xp.where(missing, 0, x - rough)) / xp.astype(counts, x.dtype)
    else:
        middles = xp.stack([(counts - 1) // 2, counts // 2], axis=1)
        fill = xp.mean(xp.take_along_axis(_sorted_columns(xp, xp.where(missing, math.inf, x)), middles, axis=1), axis=1)
    return xp.where(xp.isnan(queries), fill, queries)


def _sorted_columns(xp: Any, x: Tensor) -> Tensor:
    columns = xp.matrix_transpose(x)
    return xp.take_along_axis(columns, xp.argsort(columns), axis=1)


def _distinct(xp: Any, ascending: Tensor, count: int) -> Tensor:
    rises = xp.astype(ascending > xp.concat([ascending[:1], ascending[:-1]], axis=0), xp.index)
    return xp.segment_max(ascending, xp.cumsum(rises, axis=0), count)
