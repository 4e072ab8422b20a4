"""PyTorch as the array namespace of portable algorithms. Its functions accept `axis` and `keepdims` as they are.

Names and meanings are NumPy's, apart from those with a docstring here. Sorting and gathering are along the last axis.
"""

from collections.abc import Callable

import torch

from refbench.adapters import loops
from refbench.adapters.backend import Tensor
from refbench.adapters.loops import State

index = torch.int64
NARROW = 0
"""Up to so many columns, adding up `squared_difference` beats `distances`. In torch it never does."""
concat, mean, reshape, sum, where = torch.concat, torch.mean, torch.reshape, torch.sum, torch.where
max, min, is_floating, all, any = torch.amax, torch.amin, torch.is_floating_point, torch.all, torch.any
abs, cos, log, sin, stack, tanh = torch.abs, torch.cos, torch.log, torch.sin, torch.stack, torch.tanh
exp, sqrt, sign, isnan, clip, digamma = torch.exp, torch.sqrt, torch.sign, torch.isnan, torch.clip, torch.digamma
log_softmax, softmax, logsumexp, sigmoid = torch.log_softmax, torch.softmax, torch.logsumexp, torch.sigmoid
broadcast_to, zeros_like, ones_like, cumsum = torch.broadcast_to, torch.zeros_like, torch.ones_like, torch.cumsum
matmul, permute, qr = torch.matmul, torch.permute, torch.linalg.qr


def argmax(x: Tensor, axis: int) -> Tensor:
    return x.max(axis).indices


def maximum(x: Tensor, least: Tensor | float) -> Tensor:
    return x.clamp(min=least)


def minimum(x: Tensor, most: Tensor | float) -> Tensor:
    return x.clamp(max=most)


def astype(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.to(dtype)


def eps(x: Tensor) -> float:
    """Of its dtype."""
    return float(torch.finfo(x.dtype).eps)


def widen(x: Tensor) -> Tensor:
    """Half precision as float32."""
    return x.to(torch.promote_types(x.dtype, torch.float32))


def zeros(shape: tuple[int, ...], like: Tensor) -> Tensor:
    """Of that tensor's dtype and device."""
    return like.new_zeros(shape)


def constant(values: list[float], like: Tensor) -> Tensor:
    return like.new_tensor(values)


def arange_like(count: int, like: Tensor) -> Tensor:
    return torch.arange(count, dtype=like.dtype, device=like.device)


def indices(count: int, like: Tensor) -> Tensor:
    """From 0 to count - 1, on that tensor's device."""
    return torch.arange(count, device=like.device)


def one_hot(ids: Tensor, size: int, dtype: torch.dtype) -> Tensor:
    return (ids[..., None] == indices(size, ids)).to(dtype)


def matrix_transpose(x: Tensor) -> Tensor:
    """As a method, since a compiled loop would take the attribute `mT` of an outer tensor for a second input."""
    return x.transpose(-1, -2)


def inner(a: Tensor, b: Tensor) -> Tensor:
    """a @ bᵀ."""
    return a @ matrix_transpose(b)


def gram(a: Tensor, b: Tensor) -> Tensor:
    """aᵀ @ b."""
    return matrix_transpose(a) @ b


def cholesky(x: Tensor) -> Tensor:
    """The lower factor, or NaN if there is none."""
    factor, failed = torch.linalg.cholesky_ex(x)
    return factor + torch.where(failed == 0, 0, torch.nan)[..., None, None]


def solve(a: Tensor, b: Tensor) -> Tensor:
    return torch.linalg.solve_ex(a, b).result


def solve_lower(factor: Tensor, b: Tensor, transposed: bool = False) -> Tensor:
    """factor⁻¹ @ b, or factor⁻ᵀ @ b."""
    return torch.linalg.solve_triangular(matrix_transpose(factor) if transposed else factor, b, upper=transposed)


def eigh(x: Tensor) -> State:
    """On CUDA, torch gives float32 matrices up to 512 to a Jacobi solver, whose vectors are not quite orthogonal."""
    wide = x.double() if x.is_cuda and x.shape[-1] <= 512 else x
    return tuple(part.to(x.dtype) for part in torch.linalg.eigh(wide))


def svd(x: Tensor) -> State:
    """The thin one."""
    return tuple(torch.linalg.svd(x, full_matrices=False))


def diagonal(x: Tensor) -> Tensor:
    return x.diagonal(0, -2, -1)


def distances(a: Tensor, b: Tensor) -> Tensor:
    """Between all pairs of rows, from their differences."""
    return torch.cdist(a, b, compute_mode="donot_use_mm_for_euclid_dist")


def argsort(x: Tensor) -> Tensor:
    return x.argsort(stable=True)


def count_below(ascending: Tensor, x: Tensor) -> Tensor:
    """For each value of x, how many in a sorted vector are below it or equal to it."""
    return torch.searchsorted(ascending, x.contiguous(), right=True)


def top_indices(x: Tensor, k: int) -> Tensor:
    """Of the k largest, in any order."""
    return x.topk(k, sorted=False).indices


def take_along_axis(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    return x.gather(axis, indices)


def take_rows(x: Tensor, indices: Tensor) -> Tensor:
    """x[indices]."""
    return x.index_select(0, indices.flatten()).reshape(indices.shape + x.shape[1:])


def place(x: Tensor, permutations: Tensor) -> Tensor:
    """The matrix in whose row i the value x[i, j] stands at permutations[i, j]."""
    return torch.empty_like(x).scatter_(1, permutations, x)


def segment_sum(x: Tensor, segments: Tensor, count: int) -> Tensor:
    """The sum of the rows of x that are in each segment."""
    return x.new_zeros(count, *x.shape[1:]).index_add_(0, segments, x)


def segment_max(x: Tensor, segments: Tensor, count: int) -> Tensor:
    """Of a vector. That of an empty segment may be anything."""
    return x.new_zeros(count).scatter_reduce_(0, segments, x, "amax", include_self=False)


def pad_images(x: Tensor, margin: int) -> Tensor:
    """Zeros around (batch, height, width, channels)."""
    return torch.nn.functional.pad(x, (0, 0, margin, margin, margin, margin))


def stop_gradient(x: Tensor) -> Tensor:
    return x.detach()


def gradient(function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
    """Of a scalar function."""
    return torch.func.grad(function)(x)


def mend(needed: Tensor, better: Callable[[], Tensor], value: Tensor) -> Tensor:
    """better() if it is needed, and else the value. Eagerly this waits for the device."""
    if torch.compiler.is_compiling():
        return torch.cond(needed, lambda: _fresh((better(),))[0], lambda: _fresh((value,))[0])
    return better() if needed else value


def loops_are_free() -> bool:
    """Whether a loop compiles to machine code, so that even a step on one row is worth taking."""
    return False


def repeat(count: int, step: Callable[..., State], state: State) -> State:
    if not torch.compiler.is_compiling():
        return loops.repeat(count, step, state)
    return until(count, lambda *now: (step(*now), state[0].new_zeros((), dtype=torch.bool)), state)


def until(limit: int, step: Callable[..., tuple[State, Tensor]], state: State) -> State:
    if not torch.compiler.is_compiling():
        return loops.until(limit, step, state)

    def body(turn: Tensor, done: Tensor, *now: Tensor) -> State:
        following, done = step(*now)
        return turn + 1, *_fresh((done, *following))

    start = state[0].new_zeros((), dtype=index), state[0].new_zeros((), dtype=torch.bool), *_fresh(state)
    return tuple(torch.while_loop(lambda turn, done, *_: (turn < limit) & ~done, body, start)[2:])


def scan(step: Callable[..., tuple[State, State]], state: State, inputs: State) -> tuple[State, State]:
    if not torch.compiler.is_compiling():
        return loops.scan(torch.stack, step, state, inputs)
    # The first step runs apart, to show the shapes of the outputs.
    state, first = step(*state, *(rows[0] for rows in inputs))
    history, size = tuple(part.expand(len(inputs[0]), *part.shape) for part in first), len(state)

    def body(turn: Tensor, *now: Tensor) -> State:
        following, outputs = step(*now[:size], *(rows.index_select(0, turn)[0] for rows in inputs))
        return turn + 1, *following, *(h.index_copy(0, turn, y[None]) for h, y in zip(now[size:], outputs, strict=True))

    last = repeat(len(inputs[0]) - 1, body, (inputs[0].new_ones(1, dtype=index), *state, *history))[1:]
    return last[:size], last[size:]


def _fresh(state: State) -> State:
    """A compiled loop's tensors must share no memory, and keep their strides."""
    return tuple(part.clone(memory_format=torch.contiguous_format) for part in state)
