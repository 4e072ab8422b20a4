"""Transformations that are learnt from one table and applied to another."""

import numpy as np

from refbench.reference.arrays import Array
from refbench.reference.classical.tables import centre, nonzero, polynomial, require_choice

STEPS = ("standardize", "min_max", "impute_mean", "impute_median", "one_hot", "polynomial")


def preprocessing(x: Array, queries: Array, *, step: str = "standardize", degree: int = 2) -> Array:
    """The queries, transformed by a `step` that is fitted to the columns of x.

    standardize: to mean 0 and biased deviation 1. min_max: to the range from 0 to 1. Both only shift a constant column.
    impute_mean, impute_median: NaN takes that value of its column.
    one_hot: a column for each value that occurs in each column of x, in ascending order. An unseen value has none.
    polynomial: every product of 1 to `degree` columns.
    """
    require_choice("step", step, STEPS)
    for name, table in {"x": x, "queries": queries}.items():
        if not step.startswith("impute") and np.isnan(table).any():
            raise ValueError(f"{name} holds NaN, which only the steps that impute accept")
    if step == "standardize":
        deviations, mean = centre(x)
        return (queries - mean) / nonzero(np.sqrt(np.mean(deviations**2, 0)))
    if step == "min_max":
        return (queries - x.min(0)) / nonzero(np.ptp(x, 0))
    if step == "one_hot":
        return np.hstack([queries[:, j, None] == np.unique(x[:, j]) for j in range(x.shape[1])]).astype(x.dtype)
    if step == "polynomial":
        return polynomial(queries, degree)
    if (empty := np.isnan(x).all(0)).any():
        raise ValueError(f"x has no value in column {empty.argmax()} to impute from")
    return np.where(np.isnan(queries), (np.nanmean if step == "impute_mean" else np.nanmedian)(x, 0), queries)
