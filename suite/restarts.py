"""Makes a training run comparable below float64, where rounding would grow chaotically from step to step."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree, tree_map
from refbench.reference.arrays import Array, Differentiable, Named
from refbench.reference.models.network import Network, configured, count, row, rule_of
from refbench.reference.reinforcement.cartpole import overshoot
from refbench.reference.tape import Node, Tape, differentiated
from refbench.reference.training import Descent
from refbench.reference.windows import Windows, margins
from refbench.suite.margins import stand_ins
from refbench.suite.precision import FLOAT64, Precision

_BIASED = "dense", "conv1d", "conv2d", "batch_norm"
"""Their third input is added to each channel."""


class _Margins(Tape):
    """Keeps a step clear of the decisions that rounding could flip.

    Where a ReLU's input is near zero, its channel's bias is raised a little, in place. Where a pool's two largest are
    close, or an agent's choice or an episode's end is, that example is marked as not `clear`.
    """

    def __init__(self, conventions: Any, precision: Precision) -> None:
        super().__init__(conventions)
        self.clear: Array = True
        self._precision, self._biases = precision, dict[Node, Node]()

    def apply(self, op: Callable[..., Differentiable], *inputs: Any, **options: Any) -> Any:
        first = inputs[0]
        if op.__name__ in ("relu", "leaky_relu") and isinstance(first, Node) and first in self._biases:
            self._lift(first.value, self._biases[first].value)
        if op.__name__ == "max_pool":
            self._watch(self.stop_gradient(first), **options)
        output = super().apply(op, *inputs, **options)
        if op.__name__ in _BIASED and isinstance(inputs[2], Node):
            self._biases[output["output"] if isinstance(output, dict) else output] = inputs[2]
        elif op.__name__ == "add" and isinstance(first, Node) and first in self._biases:
            self._biases[output] = self._biases[first]
        return output

    def positive(self, scores: Array) -> Array:
        self._keep_off(scores)
        return super().positive(scores)

    def picks(self, weights: Array, uniforms: Array) -> Array:
        self._keep_off(uniforms[..., None] - weights.cumsum() / weights.sum())
        return super().picks(weights, uniforms)

    def cartpole(self, start: Array, actions: Array) -> Named:
        moved = super().cartpole(start, actions)
        self._keep_off(overshoot(moved["states"]))
        return moved

    def _keep_off(self, gaps: Array) -> None:
        """These are on a scale of about 1."""
        self.clear &= np.abs(gaps).reshape(len(gaps), -1).min(1) > 10 * self._precision.limit * self._precision.eps

    def _lift(self, x: Array, bias: Array) -> None:
        margin = 4 * self._precision.limit * self._precision.eps * np.abs(x).mean()
        while (close := np.abs(x).reshape(-1, len(bias)).min(0) < margin).any():
            lifted = FLOAT64.round(
                self._precision.round(bias + close * (2 * margin + self._precision.eps * np.abs(bias)))
            )
            x += lifted - bias
            bias[:] = lifted

    def _watch(self, x: Array, size: int = 2, stride: int = 2, padding: str = "valid") -> None:
        windows = Windows((size, size), stride, 1, margins(x.shape[1:3], (size, size), stride, 1, padding))
        patches = windows.gather(x, -np.inf)
        below = patches.max((3, 4), keepdims=True) - patches
        # Exact ties are of zeros, or of one value that an earlier pool repeated, and either choice has one effect.
        close = (below > 0) & (below < self._precision.limit * self._precision.eps * np.abs(x).mean())
        self.clear &= ~close.reshape(len(x), -1).any(1)


def with_restarts(network: Network, inputs: Tree, options: Mapping[str, Any], precision: Precision) -> Tree:
    """Add the reference's weights before each step, from which the backend takes that step.

    The optimizer's state runs on by itself: it is an average of gradients, in which errors fade. So does a network's.
    """
    if precision is FLOAT64 or options["predict"]:
        return inputs
    descent, state, history = Descent(rule_of(options), inputs["weights"]), inputs.get("state"), []
    for step in range(count(inputs["x"])):
        descent.weights = tree_map(lambda weight: FLOAT64.round(precision.round(weight)), descent.weights)
        batch = row({name: inputs[name] for name in ("x", "labels") if name in inputs}, step)
        loss = configured(network.loss, {**options, "noise": row(inputs.get("noise"), step), "state": state})
        for _ in range(20):
            tape = _Margins(options["conventions"], precision)
            results = differentiated(configured(loss, batch | {"x": None}), tape, descent.weights, batch["x"])
            if np.all(tape.clear):
                break
            batch = row(batch, stand_ins(tape.clear))
        else:
            raise ValueError("the examples of this case do not settle")
        history.append(batch | {"restarts": descent.weights})
        descent.step(results["gradient"], options["learning_rate"] * inputs.get("schedule", np.ones(step + 1))[step])
        state = results.get("state")
    return inputs | dict(tree_map(lambda *each: np.stack(each), *history))
