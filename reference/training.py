"""Many steps of an optimizer: for networks, or along given gradients."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from refbench.reference.arrays import Array, Named, widened
from refbench.reference.shapes import embedding

Rule: TypeAlias = Callable[..., tuple[Array, Named]]


class Descent:
    """Weights, and an optimizer's state for each, moving one step at a time. Both are stored in the weights' dtype."""

    def __init__(self, rule: Rule, weights: Named) -> None:
        self.rule, self.weights, self.steps = rule, weights, 0
        self.states: dict[str, Named] = {name: {} for name in weights}

    def step(self, gradients: Named, learning_rate: float) -> Named:
        """Move the weights, and return by how much."""
        self.steps += 1
        before, self.weights = self.weights, {}
        for name, weight in before.items():
            state = {part: widened(value) for part, value in self.states[name].items()}
            moved, state = self.rule(
                widened(weight), widened(gradients[name]), state, self.steps, learning_rate=learning_rate
            )
            self.weights[name] = moved.astype(weight.dtype, copy=False)
            self.states[name] = {part: value.astype(weight.dtype, copy=False) for part, value in state.items()}
        return {name: self.weights[name] - weight for name, weight in before.items()}


def stepped(rule: Rule) -> Callable[..., Named]:
    """An optimizer's task: its run along a given sequence of gradients."""

    def run(
        weight: Array, gradients: Array, *, schedule: Array | None = None, ids: Array | None = None, **options: Any
    ) -> Named:
        """`gradients` is (steps, *weight.shape), and `schedule` (steps,) multiplies the learning rate. With `ids`
        (steps, lookups), the weight is an embedding table and `gradients` are those of the rows looked up.
        Returns `update`, the change in the weight, and each part of the state, at every step.
        """
        rate = options.pop("learning_rate", inspect.signature(rule).parameters["learning_rate"].default)
        descent, history = Descent(partial(rule, **options), {"weight": weight}), []
        for step, given in enumerate(gradients):
            (gradient,) = (given,) if ids is None else embedding(weight, ids[step])[1](widened(given))
            update = descent.step({"weight": gradient}, rate * (1 if schedule is None else float(schedule[step])))
            history.append({"update": update["weight"], **descent.states["weight"]})
        return dict(stack(history))

    return with_options_of(rule, run)


def stack(history: list[Any]) -> Any:
    if isinstance(history[0], dict):
        return {name: stack([entry[name] for entry in history]) for name in history[0]}
    return np.stack(history)


def with_options_of(
    inner: Callable[..., Any], outer: Callable[..., Any], *others: Callable[..., Any]
) -> Callable[..., Any]:
    """Give `outer` the name and formula of `inner`, and spell out its `**options` as those of `inner` and `others`."""
    own = {name: p for name, p in inspect.signature(outer).parameters.items() if p.kind is not p.VAR_KEYWORD}
    offered = (p for function in (inner, *others) for p in inspect.signature(function).parameters.values())
    passed = {p.name: p for p in offered if p.kind is p.KEYWORD_ONLY and p.name not in own}
    vars(outer)["__signature__"] = inspect.Signature([*own.values(), *passed.values()])
    vars(outer)["parts"] = inner, *others  # whose source is shown in its place
    outer.__name__ = inner.__name__
    outer.__doc__ = "\n\n".join(filter(None, map(inspect.getdoc, (inner, *others, outer))))
    return outer
