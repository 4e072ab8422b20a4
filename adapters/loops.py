"""The loops of `xp`, run step by step in Python. Each framework has versions of them that compile.

A state is a tuple of tensors whose shapes and dtypes never change.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from refbench.adapters.backend import Tensor

State: TypeAlias = tuple[Tensor, ...]
# What the steps of `until` and `scan` return. torch.compile cannot trace a subscript in an inner def's annotations.
Round: TypeAlias = tuple[State, Tensor]
Scanned: TypeAlias = tuple[State, State]


def repeat(count: int, step: Callable[..., State], state: State) -> State:
    """`count` times, state = step(*state)."""
    for _ in range(count):
        state = step(*state)
    return state


def until(limit: int, step: Callable[..., tuple[State, Tensor]], state: State) -> State:
    """state, done = step(*state) until it is done. Eagerly that waits for the device, so it is for outer loops."""
    for _ in range(limit):
        state, done = step(*state)
        if done:
            break
    return state


def scan(stack: Any, step: Callable[..., tuple[State, State]], state: State, inputs: State) -> tuple[State, State]:
    """state, outputs = step(*state, *a row of each input) for each row. Returns the state and the stacked outputs."""
    history = []
    for rows in zip(*inputs, strict=True):
        state, outputs = step(*state, *rows)
        history.append(outputs)
    return state, tuple(stack(parts) for parts in zip(*history, strict=True))
