"""A network is a prediction and a loss. Its task is to train, step by step, or to predict."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from refbench.reference import optimizers
from refbench.reference.arrays import Array, Named
from refbench.reference.tape import Tape, differentiated
from refbench.reference.training import Descent, stack, with_options_of


@dataclass(frozen=True)
class Network:
    """Both functions may also name the arrays `noise` and `state`. A loss that takes a state returns the next too."""

    predict: Callable[..., Any]
    """(ops, weights, x, **options). It gives the task its name."""
    loss: Callable[..., Any]
    """(ops, weights, x, labels, **options), or without labels."""

    @property
    def labelled(self) -> bool:
        return "labels" in inspect.signature(self.loss).parameters


def classifier(logits: Callable[..., Array]) -> Network:
    def loss(ops: Any, weights: Named, x: Array, labels: Array, **options: Any) -> Array:
        return ops.cross_entropy(logits(ops, weights, x, **options), labels)

    with_options_of(logits, loss).__doc__ = "The loss is the cross-entropy."
    return Network(logits, loss)


def configured(function: Callable[..., Any], options: Mapping[str, Any]) -> "partial[Any]":
    """With those of the options that it names."""
    named = inspect.signature(function).parameters
    return partial(function, **{name: value for name, value in options.items() if name in named and value is not None})


def rule_of(options: Mapping[str, Any]) -> Callable[..., Any]:
    """The optimizer that a network's options ask for."""
    name = options["optimizer"]
    if name not in ("sgd", "adam"):
        raise ValueError(f"optimizer must be 'sgd' or 'adam', not {name!r}")
    variant = (options["conventions"] or {}).get(name, {})
    return configured(getattr(optimizers, name), {**variant, **inertia(options)})


def inertia(options: Mapping[str, Any]) -> dict[str, float]:
    """A network's `momentum` as an option of its optimizer."""
    return (
        {"beta1" if options["optimizer"] == "adam" else "momentum": options["momentum"]} if options["momentum"] else {}
    )


def row(tree: Any, index: Any) -> Any:
    """Of an array, of each array in a dict, or of nothing."""
    if isinstance(tree, Mapping):
        return {name: row(branch, index) for name, branch in tree.items()}
    return None if tree is None else tree[index]


def trained(network: Network) -> Callable[..., Any]:
    """The network's task."""

    def run(
        weights: Named,
        x: Array,
        labels: Array = None,
        *,
        optimizer: str = "sgd",
        learning_rate: float = 0.1,
        momentum: float = 0.0,
        schedule: Array | None = None,
        noise: Array | None = None,
        state: Named | None = None,
        conventions: Mapping[str, Mapping[str, Any]] | None = None,
        restarts: Named | None = None,
        trace: bool = True,
        predict: bool = False,
        **options: Any,
    ) -> Any:
        """Trains on the batches x[t] and any labels[t] and noise[t], at learning_rate·schedule[t]. Returns the `loss`,
        each weight's `gradient` and `update`, and any `state`, at every step, or without `trace` the final `weights`.
        With `restarts`, step t begins from the weights restarts[name][t]. `conventions` holds further options of the
        optimizer and the layers, under their names. With `predict`, x is one batch, and its prediction is returned.
        With Adam, a `momentum` other than 0 is its beta1.
        """
        if predict:
            return configured(network.predict, options | {"noise": noise, "state": state})(
                Tape(conventions), weights, x
            )
        if network.labelled and (labels is None or count(labels) != count(x)):
            raise ValueError("labels must hold a batch for each one in x, unless predict is True")
        if noise is not None and count(noise) != count(x):
            raise ValueError("noise must hold a step's draws for each batch in x")
        descent = Descent(rule_of({"optimizer": optimizer, "momentum": momentum, "conventions": conventions}), weights)
        history = []
        for step in range(count(x)):
            descent.weights = descent.weights if restarts is None else row(restarts, step)
            loss = configured(network.loss, options | row({"labels": labels, "noise": noise}, step) | {"state": state})
            results = differentiated(loss, Tape(conventions), descent.weights, row(x, step))
            rate = learning_rate * (1 if schedule is None else float(schedule[step]))
            update, state = descent.step(results["gradient"], rate), results.get("state")
            if trace:
                history.append(results | {"update": update})
        return stack(history) if trace else {"weights": descent.weights}

    return with_options_of(network.predict, run, network.loss)


def count(tree: Any) -> int:
    """The length of an array, or of the arrays in a dict."""
    return count(next(iter(tree.values()))) if isinstance(tree, Mapping) else len(tree)
