"""Applies a network's wiring to a backend's own layers."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

from refbench.adapters.backend import Trainer
from refbench.adapters.trees import Tree
from refbench.reference.models.network import configured, inertia
from refbench.reference.tape import Tape
from refbench.suite.task import Task

GLUE = (
    *("reshape", "permute", "concat", "pad_images", "sum", "mean", "abs", "where", "argmax"),
    *("astype", "zeros", "indices", "one_hot", "stop_gradient", "gradient", "scan"),
    *("exp", "log", "constant", "take_rows", "segment_sum"),
)
"""What a wiring takes from a runtime's array namespace."""

Entries = Mapping[str, Callable[..., Any]]


def learner(
    task: Task, options: Mapping[str, Any], entries: Entries, xp: Any, further: Sequence[str]
) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """The optimizer and the loss for a trainer. A batch is x and the arrays that are named in `further`."""
    assert task.network
    optimizer = entries[options["optimizer"]]
    loss = partial(_loss, _ops(entries, xp), configured(task.network.loss, options), tuple(further))
    return partial(optimizer, **inertia(options)) if options["momentum"] else optimizer, loss


def predictor(task: Task, options: Mapping[str, Any], entries: Entries, xp: Any) -> Callable[..., Any]:
    """A function of the weights and x, and by keyword of any noise and state."""
    assert task.network
    return partial(configured(task.network.predict, {**task.defaults, **options}), _ops(entries, xp))


class Stepper:
    """Steps a trainer, handing each step the state that the last one left, if the network has one."""

    def __init__(self, trainer: Trainer, state: Tree) -> None:
        self._trainer, self.state = trainer, state

    def __call__(self, rate: float, *batch: Any) -> Tree:
        results = self._trainer.step(rate, *batch, *([self.state] if self.state else []))
        self.state = results.get("state", {})
        return results


def _ops(entries: Entries, xp: Any) -> Any:
    if isinstance(xp, Tape):
        return xp
    glue = {name: getattr(xp, name) for name in GLUE if hasattr(xp, name)}
    return SimpleNamespace(**glue, **entries, positive=_positive, picks=partial(_picks, xp))


def _positive(scores: Any) -> Any:
    return scores > 0


def _picks(xp: Any, weights: Any, uniforms: Any) -> Any:
    totals = xp.cumsum(weights, 0)
    return xp.count_below(totals[:-1], uniforms * totals[-1])


def _loss(ops: Any, loss: Callable[..., Any], names: tuple[str, ...], weights: Tree, x: Any, *rest: Any) -> Any:
    return loss(ops, weights, x, **dict(zip(names, rest, strict=True)))
