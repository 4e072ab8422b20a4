"""Reverse-mode differentiation by recording pullbacks, so that a network needs no backward code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from refbench.reference import (
    activations,
    attention,
    convolution,
    glue,
    losses,
    normalization,
    pooling,
    positions,
    products,
    recurrent,
    reductions,
    regression_losses,
    shapes,
    softmax,
)
from refbench.reference.arrays import Array, Differentiable, Gradients, Named
from refbench.reference.probabilistic.chances import picks
from refbench.reference.reinforcement.cartpole import cartpole

_LAYERS = activations, attention, convolution, normalization, pooling, positions, products, recurrent, reductions
OPS: dict[str, Callable[..., Differentiable]] = {
    name: op
    for family in (*_LAYERS, glue, losses, regression_losses, shapes, softmax)
    for name, op in vars(family).items()
}
_FOLLOWED = "state", "cell", "memory", "table"
"""Keywords that have a gradient, in the order in which pullbacks give them."""


@dataclass(eq=False)
class Node:
    """A value whose gradient the tape follows."""

    value: Array
    tape: "Tape"
    __array_ufunc__ = None  # so that an array on the left leaves the arithmetic to this class

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.value.shape)

    @property
    def dtype(self) -> Any:
        return self.value.dtype

    def __add__(self, other: Any) -> Any:
        return self.tape.add(self, other)

    def __mul__(self, other: Any) -> Any:
        return self.tape.multiply(self, other)

    def __pow__(self, exponent: float) -> Any:
        return self.tape.power(self, exponent)

    def __getitem__(self, where: Any) -> Any:
        return self.tape.select(self, where)

    def __sub__(self, other: Any) -> Any:
        return self + other * -1

    def __rsub__(self, other: Any) -> Any:
        return self * -1 + other

    def __truediv__(self, other: Any) -> Any:
        return self * other**-1.0

    __radd__, __rmul__ = __add__, __mul__


class Tape:
    """The `ops` of a network's wiring: `tape.relu(x)` applies the reference and remembers its pullback.

    What depends on no Node is a plain array, and is not remembered. `conventions` holds options for ops, by their name.
    """

    abs, argmax, where = staticmethod(np.abs), staticmethod(np.argmax), staticmethod(np.where)

    def __init__(self, conventions: Mapping[str, Mapping[str, Any]] | None = None) -> None:
        self._conventions = conventions or {}
        self._records: list[tuple[Any, tuple[Any, ...], Callable[[Array], Gradients]]] = []

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in OPS:
            raise AttributeError(f"the reference has no op {name!r}")
        return partial(self.apply, OPS[name], **self._conventions.get(name, {}))

    def apply(self, op: Callable[..., Differentiable], *inputs: Any, **options: Any) -> Any:
        value, pullback = op(*map(self.stop_gradient, inputs), **{k: self.stop_gradient(v) for k, v in options.items()})
        followed = *inputs, *(options[name] for name in _FOLLOWED if name in options)
        if not any(isinstance(x, Node) for x in followed):
            return value
        output = {name: Node(y, self) for name, y in value.items()} if isinstance(value, dict) else Node(value, self)
        self._records.append((output, followed, pullback))
        return output

    def gradients(self, loss: Node, leaves: dict[str, Node]) -> Named:
        """The gradient of a scalar at each leaf."""
        totals = {loss: np.ones_like(loss.value)}

        def taken(node: Node) -> Array:
            return totals.pop(node) if node in totals else np.zeros_like(node.value)

        for output, inputs, pullback in reversed(self._records):
            several = isinstance(output, dict)
            if any(node in totals for node in (output.values() if several else [output])):
                given = {name: taken(node) for name, node in output.items()} if several else taken(output)
                for node, gradient in zip(inputs, pullback(given), strict=False):
                    if isinstance(node, Node):
                        totals[node] = totals[node] + gradient if node in totals else gradient
        return {name: taken(leaf) for name, leaf in leaves.items()}

    # The rest is what a backend's array namespace adds to its layers.

    def stop_gradient(self, x: Any) -> Array:
        return x.value if isinstance(x, Node) else x

    def gradient(self, function: Callable[[Any], Any], x: Array) -> Array:
        """Of a scalar function, at a plain array."""
        leaf = Node(x, self)
        return self.gradients(function(leaf), {"x": leaf})["x"]

    def sum(self, x: Any, axis: int | tuple[int, ...] | None = None, keepdims: bool = False) -> Any:
        return self.total(x, axis, keepdims)

    def mean(self, x: Any, axis: int | tuple[int, ...] | None = None) -> Any:
        summed = self.sum(x, axis)
        return summed * float(np.prod(summed.shape) / np.prod(x.shape))

    def concat(self, parts: Sequence[Any], axis: int) -> Any:
        return self.join(*parts, axis=axis)

    def astype(self, x: Array, dtype: Any) -> Array:
        return x.astype(dtype)

    def zeros(self, shape: tuple[int, ...], like: Any) -> Array:
        return np.zeros(shape, like.dtype)

    def constant(self, values: list[float], like: Any) -> Array:
        return np.array(values, like.dtype)

    def take_rows(self, x: Array, indices: Array) -> Array:
        return x[indices]

    def segment_sum(self, x: Array, segments: Array, count: int) -> Array:
        return np.bincount(segments, x, count).astype(x.dtype)

    def positive(self, scores: Array) -> Array:
        """A decision for each example, which rounding could flip."""
        return scores > 0

    def picks(self, weights: Array, uniforms: Array) -> Array:
        return picks(weights, uniforms)

    def cartpole(self, start: Array, actions: Array) -> Named:
        return cartpole(start, actions)

    def indices(self, count: int, like: Any) -> Array:
        return np.arange(count)

    def one_hot(self, ids: Array, size: int, dtype: Any) -> Array:
        return (ids[..., None] == np.arange(size)).astype(dtype)

    def scan(self, step: Callable[..., Any], state: tuple[Any, ...], inputs: tuple[Array, ...]) -> tuple[Any, Any]:
        """state, outputs = step(*state, *a row of each input), for each row. Returns the state and stacked outputs."""
        history = []
        for rows in zip(*inputs, strict=True):
            state, outputs = step(*state, *rows)
            history.append(outputs)
        return state, tuple(map(np.stack, zip(*history, strict=True)))


def differentiated(loss: Callable[..., Any], tape: Tape, weights: Named, *batch: Any) -> dict[str, Any]:
    """The `loss` and `gradient` of `loss(tape, weights, *batch)`. If it gives a pair, the second is the `state`."""
    leaves = {name: Node(weight, tape) for name, weight in weights.items()}
    result = loss(tape, leaves, *batch)
    value, state = result if isinstance(result, tuple) else (result, {})
    results = {"loss": value.value, "gradient": tape.gradients(value, leaves)}
    tape._records.clear()  # nodes and their tape refer to each other, so their arrays would wait for the collector
    return results | ({"state": {name: tape.stop_gradient(part) for name, part in state.items()}} if state else {})
