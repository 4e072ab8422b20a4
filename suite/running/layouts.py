"""Ways to lay the same values out in memory. They are applied next to the backend, since pickling would undo them."""

from collections.abc import Callable

import numpy as np

from refbench.reference.arrays import Array


def _strided(array: Array) -> Array:
    """Every second element of a wider array, whose other elements would spoil any result that read them."""
    wide = np.full(
        (*array.shape[:-1], 2 * array.shape[-1] + 1), 0 if array.dtype.kind in "iub" else np.nan, array.dtype
    )
    wide[..., 1::2] = array
    return wide[..., 1::2]


def _transposed(array: Array) -> Array:
    """The last axis moved forward in memory: column-major matrices, and channels-first images."""
    front = 0 if array.ndim <= 2 else 1
    return np.moveaxis(np.moveaxis(array, -1, front).copy(), front, -1)


LAYOUTS: dict[str, Callable[[Array], Array]] = {"contiguous": np.copy, "strided": _strided, "transposed": _transposed}


def lay_out(array: Array, layout: str) -> Array:
    """A copy of `array` in a layout."""
    return LAYOUTS[layout if array.ndim else "contiguous"](array)
