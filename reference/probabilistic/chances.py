"""Turning uniform draws into outcomes, and checking what is given as a distribution."""

import numpy as np

from refbench.reference.arrays import Array

_SLACK = 1e-3


def outcomes(probabilities: Array, uniforms: Array) -> Array:
    """For each row, the first outcome whose cumulative probability exceeds that row's draw."""
    return (probabilities.cumsum(-1)[..., :-1] <= uniforms[..., None]).sum(-1)


def picks(weights: Array, uniforms: Array) -> Array:
    """As `outcomes`, for many draws from one set of weights, which need not sum to 1."""
    totals = weights.cumsum()
    return np.searchsorted(totals[:-1], uniforms * totals[-1], side="right")


def require_distributions(**arrays: Array) -> None:
    for name, array in arrays.items():
        if array.min() < -_SLACK or np.abs(array.sum(-1) - 1).max() > _SLACK:
            raise ValueError(f"{name} must hold probabilities that sum to 1 along the last axis")


def require_shares(**values: Array | float) -> None:
    for name, value in values.items():
        if not 0 <= np.min(value) <= np.max(value) <= 1 + _SLACK * np.ndim(value):
            raise ValueError(f"{name} must lie between 0 and 1")
