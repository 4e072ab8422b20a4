"""TensorFlow as the array namespace of portable algorithms. Its own NumPy mode would change the whole process."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from refbench.adapters import loops
from refbench.adapters.backend import Tensor
from refbench.adapters.loops import State

index, NARROW = tf.int64, 32
argmax, astype, concat, reshape, broadcast_to = tf.argmax, tf.cast, tf.concat, tf.reshape, tf.broadcast_to
max, mean, min, sum, all, any = (
    tf.reduce_max,
    tf.reduce_mean,
    tf.reduce_min,
    tf.reduce_sum,
    tf.reduce_all,
    tf.reduce_any,
)
matrix_transpose, take_rows, diagonal = tf.linalg.matrix_transpose, tf.gather, tf.linalg.diag_part
abs, cos, log, sin, stack, tanh = tf.abs, tf.cos, tf.math.log, tf.sin, tf.stack, tf.tanh
exp, sqrt, sign, isnan, clip, digamma = tf.exp, tf.sqrt, tf.sign, tf.math.is_nan, tf.clip_by_value, tf.math.digamma
log_softmax, softmax, logsumexp, sigmoid = tf.nn.log_softmax, tf.nn.softmax, tf.reduce_logsumexp, tf.sigmoid
maximum, minimum, zeros_like, ones_like = tf.maximum, tf.minimum, tf.zeros_like, tf.ones_like
solve, cholesky, eigh, qr = tf.linalg.solve, tf.linalg.cholesky, tf.linalg.eigh, tf.linalg.qr
segment_sum, permute, stop_gradient = tf.math.unsorted_segment_sum, tf.transpose, tf.stop_gradient
squared_difference = tf.math.squared_difference


def where(condition: Tensor, a: Tensor | float, b: Tensor | float) -> Tensor:
    return tf.where(condition, a if tf.is_tensor(a) else tf.constant(a, b.dtype), b)  # type: ignore[union-attr]


def is_floating(x: Tensor) -> bool:
    return bool(x.dtype.is_floating)


def eps(x: Tensor) -> float:
    return float(np.finfo(x.dtype.name).eps)


def widen(x: Tensor) -> Tensor:
    return x if x.dtype == tf.float64 else tf.cast(x, tf.float32)


def cumsum(x: Tensor, axis: int) -> Tensor:
    """Added up in float64, as torch does it. TensorFlow goes term by term, so like terms all round the same way."""
    return tf.cast(tf.cumsum(tf.cast(x, tf.float64), axis), x.dtype) if is_floating(x) else tf.cumsum(x, axis)


def zeros(shape: tuple[int, ...], like: Tensor) -> Tensor:
    return tf.zeros(shape, like.dtype)


def constant(values: list[float], like: Tensor) -> Tensor:
    return tf.constant(values, like.dtype)


def arange_like(count: int, like: Tensor) -> Tensor:
    return tf.cast(tf.range(count), like.dtype)


def indices(count: int, like: Tensor) -> Tensor:
    return tf.range(count, dtype=index)


def one_hot(ids: Tensor, size: int, dtype: tf.DType) -> Tensor:
    return tf.one_hot(ids, size, dtype=dtype)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    if len(b.shape) == 1:
        return tf.reduce_sum(a * b) if len(a.shape) == 1 else tf.linalg.matvec(a, b)
    return tf.linalg.matvec(b, a, transpose_a=True) if len(a.shape) == 1 else a @ b


def inner(a: Tensor, b: Tensor) -> Tensor:
    return tf.matmul(a, b, transpose_b=True)


def gram(a: Tensor, b: Tensor) -> Tensor:
    return tf.matmul(a, b, transpose_a=True)


def solve_lower(factor: Tensor, b: Tensor, transposed: bool = False) -> Tensor:
    return tf.linalg.triangular_solve(factor, b, adjoint=transposed)


def svd(x: Tensor) -> State:
    s, u, v = tf.linalg.svd(x)
    return u, s, matrix_transpose(v)


def distances(a: Tensor, b: Tensor) -> Tensor:
    return tf.sqrt(tf.reduce_sum(squared_difference(a[:, None], b), 2))


def argsort(x: Tensor) -> Tensor:
    return tf.cast(tf.argsort(x, stable=True), index)


def count_below(ascending: Tensor, x: Tensor) -> Tensor:
    return tf.reshape(tf.searchsorted(ascending, tf.reshape(x, [-1]), side="right", out_type=index), x.shape)


def top_indices(x: Tensor, k: int) -> Tensor:
    return tf.cast(tf.math.top_k(x, k, sorted=False).indices, index)


def take_along_axis(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    return tf.gather(x, indices, batch_dims=len(x.shape) - 1)


def place(x: Tensor, permutations: Tensor) -> Tensor:
    """As a sum, which takes a fifth of the time of `scatter_nd`."""
    flat = permutations + x.shape[1] * indices(x.shape[0], x)[:, None]
    return tf.reshape(segment_sum(x, flat, x.shape.num_elements()), x.shape)


def segment_max(x: Tensor, segments: Tensor, count: int) -> Tensor:
    """TensorFlow starts from the lowest finite number, which hides minus infinity."""
    most = tf.math.unsorted_segment_max(x, segments, count)
    return where(most == x.dtype.min, -np.inf, most) if is_floating(x) else most


def pad_images(x: Tensor, margin: int) -> Tensor:
    return tf.pad(x, ((0, 0), (margin, margin), (margin, margin), (0, 0)))


def gradient(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


def mend(needed: Tensor, better: Callable[[], Tensor], value: Tensor) -> Tensor:
    return tf.cond(needed, better, lambda: value)


def loops_are_free() -> bool:
    return False


def repeat(count: int, step: Callable[..., State], state: State) -> State:
    if tf.executing_eagerly():
        return loops.repeat(count, step, state)
    return tuple(_while(lambda turn, *_: turn < count, lambda turn, *now: (turn + 1, *step(*now)), (0, *state))[1:])


def until(limit: int, step: Callable[..., tuple[State, Tensor]], state: State) -> State:
    if tf.executing_eagerly():
        return loops.until(limit, step, state)
    return tuple(
        _while(
            lambda turn, _, done: (turn < limit) & ~done,
            lambda turn, now, _: (turn + 1, *step(*now)),
            (0, state, False),
        )[1]
    )


def scan(step: Callable[..., tuple[State, State]], state: State, inputs: State) -> tuple[State, State]:
    if tf.executing_eagerly():
        return loops.scan(tf.stack, step, state, inputs)
    # Traced beforehand, since the loop has to know the dtypes of its outputs.
    count, specs = inputs[0].shape[0], [tf.TensorSpec(rows.shape[1:], rows.dtype) for rows in inputs]
    traced = tf.function(step, autograph=False).get_concrete_function(*map(tf.TensorSpec.from_tensor, state), *specs)
    history = tuple(tf.TensorArray(y.dtype, count, element_shape=y.shape) for y in traced.structured_outputs[1])

    def body(turn: Tensor, now: State, history: State) -> tuple[Tensor, State, State]:
        following, outputs = traced(*now, *(tf.gather(rows, turn) for rows in inputs))
        return turn + 1, following, tuple(h.write(turn, y) for h, y in zip(history, outputs, strict=True))

    _, last, history = _while(lambda turn, *_: turn < count, body, (0, state, history))
    return last, tuple(h.stack() for h in history)


def _while(condition: Callable[..., Tensor], body: Callable[..., State], start: State) -> State:
    """One iteration at a time, or the blocks that are meant to save memory would all be held at once."""
    return tuple(tf.while_loop(condition, body, start, parallel_iterations=1))
