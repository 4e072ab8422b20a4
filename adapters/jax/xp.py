"""JAX as the array namespace of portable algorithms: jax.numpy, and the functions that it lacks."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import State

index, NARROW = int, 32
log_softmax, softmax, logsumexp, sigmoid = jax.nn.log_softmax, jax.nn.softmax, jax.nn.logsumexp, jax.nn.sigmoid
cholesky, eigh, qr, digamma = jnp.linalg.cholesky, jnp.linalg.eigh, jnp.linalg.qr, jax.lax.digamma
permute, stop_gradient = jnp.transpose, jax.lax.stop_gradient
solve = jnp.linalg.solve
segment_sum, segment_max = jax.ops.segment_sum, jax.ops.segment_max


def __getattr__(name: str) -> Any:
    return getattr(jnp, name)


def is_floating(x: Tensor) -> bool:
    return bool(jnp.issubdtype(x.dtype, jnp.floating))


def eps(x: Tensor) -> float:
    return float(jnp.finfo(x.dtype).eps)


def widen(x: Tensor) -> Tensor:
    return x.astype(jnp.promote_types(x.dtype, jnp.float32))


def zeros(shape: tuple[int, ...], like: Tensor) -> Tensor:
    return jnp.zeros(shape, like.dtype)


def constant(values: list[float], like: Tensor) -> Tensor:
    return jnp.asarray(values, like.dtype)


def arange_like(count: int, like: Tensor) -> Tensor:
    return jnp.arange(count, dtype=like.dtype)


def indices(count: int, like: Tensor) -> Tensor:
    return jnp.arange(count)


def one_hot(ids: Tensor, size: int, dtype: Any) -> Tensor:
    return jax.nn.one_hot(ids, size, dtype=dtype)


def inner(a: Tensor, b: Tensor) -> Tensor:
    return a @ b.mT


def gram(a: Tensor, b: Tensor) -> Tensor:
    return a.mT @ b


def solve_lower(factor: Tensor, b: Tensor, transposed: bool = False) -> Tensor:
    return jax.lax.linalg.triangular_solve(factor, b, left_side=True, lower=True, transpose_a=transposed)


def svd(x: Tensor) -> State:
    return tuple(jnp.linalg.svd(x, full_matrices=False))


def diagonal(x: Tensor) -> Tensor:
    return jnp.linalg.diagonal(x)


def squared_difference(a: Tensor, b: Tensor) -> Tensor:
    return jnp.square(a - b)


def distances(a: Tensor, b: Tensor) -> Tensor:
    return jnp.sqrt(squared_difference(a[:, None], b).sum(2))


def count_below(ascending: Tensor, x: Tensor) -> Tensor:
    return jnp.searchsorted(ascending, x, side="right").astype(int)


def top_indices(x: Tensor, k: int) -> Tensor:
    if x.dtype == jnp.float32 or k > 32:
        return jax.lax.top_k(x, k)[1].astype(int)

    def largest(x: Tensor, _: None) -> tuple[Tensor, Tensor]:
        at = x.argmax(-1)
        return jnp.where(jnp.arange(x.shape[-1]) == at[..., None], -jnp.inf, x), at

    # In other dtypes XLA's top_k sorts each whole row on a CPU, which takes ten times as long as this.
    return jnp.moveaxis(jax.lax.scan(largest, jnp.maximum(x, jnp.finfo(x.dtype).min), length=k)[1], 0, -1)


def take_rows(x: Tensor, indices: Tensor) -> Tensor:
    return x.at[indices].get(mode="clip", wrap_negative_indices=False)


def place(x: Tensor, permutations: Tensor) -> Tensor:
    return jnp.put_along_axis(x, permutations, x, 1, inplace=False)


def pad_images(x: Tensor, margin: int) -> Tensor:
    return jnp.pad(x, ((0, 0), (margin, margin), (margin, margin), (0, 0)))


def gradient(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    return jax.grad(function)(x)


def mend(needed: Tensor, better: Callable[[], Tensor], value: Tensor) -> Tensor:
    return jax.lax.cond(needed, better, lambda: value)


def loops_are_free() -> bool:
    return True


def repeat(count: int, step: Callable[..., State], state: State) -> State:
    return tuple(jax.lax.fori_loop(0, count, lambda _, now: step(*now), state))


def until(limit: int, step: Callable[..., tuple[State, Tensor]], state: State) -> State:
    return tuple(
        jax.lax.while_loop(
            lambda loop: (loop[0] < limit) & ~loop[2], lambda loop: (loop[0] + 1, *step(*loop[1])), (0, state, False)
        )[1]
    )


def scan(step: Callable[..., tuple[State, State]], state: State, inputs: State) -> tuple[State, State]:
    last, history = jax.lax.scan(lambda now, rows: step(*now, *rows), state, inputs)
    return last, history
