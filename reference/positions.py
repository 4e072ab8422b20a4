"""Ways to tell a sequence model where each token is."""

import numpy as np

from refbench.reference.arrays import Array, Differentiable, Gradients
from refbench.reference.shapes import unbroadcast


def _angles(x: Array, base: float, start: int) -> Array:
    """position / base^(2i / features), as (time, features / 2)."""
    time, features = x.shape[-2:]
    return np.arange(start, start + time, dtype=x.dtype)[:, None] / base ** (
        np.arange(0, features, 2, dtype=x.dtype) / features
    )


def _pairs(x: Array, interleaved: bool) -> tuple[Array, Array]:
    """Views of the first and the second feature of every pair."""
    half = x.shape[-1] // 2
    return (x[..., ::2], x[..., 1::2]) if interleaved else (x[..., :half], x[..., half:])


def positional_encoding(
    x: Array, *, table: Array | None = None, base: float = 10000.0, start: int = 0, interleaved: bool = True
) -> Differentiable:
    """x (..., time, features) plus a code for each position from `start`: a row of the learned `table`, or else the
    sine and cosine of position / base^(2i / features). They alternate, or without `interleaved` the sines come first.
    """
    rows = slice(start, start + x.shape[-2])
    if table is None:
        codes, angles = np.empty(x.shape[-2:], x.dtype), _angles(x, base, start)
        sines, cosines = _pairs(codes, interleaved)
        sines[:], cosines[:] = np.sin(angles), np.cos(angles)
        return x + codes, lambda dy: (dy,)

    def pullback(dy: Array) -> Gradients:
        dtable = np.zeros_like(table)
        dtable[rows] = unbroadcast(dy, x.shape[-2:])
        return dy, dtable

    return x + table[rows], pullback


def rotary_embedding(x: Array, *, base: float = 10000.0, start: int = 0, interleaved: bool = False) -> Differentiable:
    """Rotate pair i of the features of x (..., time, features) by position / base^(2i / features), from `start`.

    A pair is features i and i + features / 2, or with `interleaved` 2i and 2i + 1.
    """
    angles = _angles(x, base, start)
    cos, sin = np.cos(angles), np.sin(angles)

    def rotate(vectors: Array, sin: Array) -> Array:
        rotated = np.empty(vectors.shape, vectors.dtype)
        (a, b), (first, second) = _pairs(vectors, interleaved), _pairs(rotated, interleaved)
        first[:], second[:] = a * cos - b * sin, a * sin + b * cos
        return rotated

    return rotate(x, sin), lambda dy: (rotate(dy, -sin),)
