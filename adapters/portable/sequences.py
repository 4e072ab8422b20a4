"""Attention and position codes that the frameworks do not ship. Half precision is widened inside, as in a kernel."""

from typing import Any

from refbench.adapters.backend import Tensor


def additive_attention(xp: Any, query: Tensor, key: Tensor, value: Tensor, weight: Tensor, *, mask: Tensor) -> Tensor:
    scores = xp.sum(xp.tanh(xp.widen(query)[:, :, None] + xp.widen(key)[:, None]) * xp.widen(weight), axis=3)
    if mask is not None:
        scores = xp.where(mask[:, None], scores, -float("inf"))
    return xp.astype(xp.softmax(scores, -1) @ xp.widen(value), value.dtype)


def positional_encoding(xp: Any, x: Tensor, *, table: Tensor, base: float, start: int, interleaved: bool) -> Tensor:
    if table is not None:
        return x + table[start : start + x.shape[-2]]
    phases = _phases(xp, x, base, start)
    return xp.astype(xp.widen(x) + _merge(xp, xp.sin(phases), xp.cos(phases), interleaved), x.dtype)


def rotary_embedding(xp: Any, x: Tensor, *, base: float, start: int, interleaved: bool) -> Tensor:
    phases, wide, half = _phases(xp, x, base, start), xp.widen(x), x.shape[-1] // 2
    real, imaginary = (wide[..., 0::2], wide[..., 1::2]) if interleaved else (wide[..., :half], wide[..., half:])
    cos, sin = xp.cos(phases), xp.sin(phases)
    return xp.astype(_merge(xp, real * cos - imaginary * sin, imaginary * cos + real * sin, interleaved), x.dtype)


def _phases(xp: Any, x: Tensor, base: float, start: int) -> Tensor:
    like, half = xp.widen(x[..., :1, :1]), x.shape[-1] // 2
    frequencies = base ** (xp.arange_like(half, like) / -half)
    return (xp.arange_like(x.shape[-2], like)[:, None] + start) * frequencies


def _merge(xp: Any, first: Tensor, second: Tensor, interleaved: bool) -> Tensor:
    return xp.reshape(xp.stack([first, second], -1 if interleaved else -2), (*first.shape[:-1], -1))
