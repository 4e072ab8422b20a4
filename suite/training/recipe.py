"""What to train, on which data, and how the result is scored."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from refbench.adapters.trees import Tree
from refbench.suite.cases import Case, Tier

Predict: TypeAlias = Callable[..., Any]
"""The trained network on the backend: `predict(x, noise=None, **options)`, in NumPy arrays."""


@dataclass(frozen=True)
class Lesson:
    """A recipe's data and starting weights, for one seed."""

    weights: Tree
    batch: Callable[[int], Tree]
    """The `x` of a step, and then any `labels` and `noise`."""
    validation: tuple[Any, Any]
    """Inputs, and what their predictions are scored against. The curve and early stopping see only these."""
    test: tuple[Any, Any]
    score: Callable[[Any, Any], float]
    """Of predictions against that. Lower is better."""
    baseline: tuple[str, float]
    """A naive method, and its score on the test set."""
    state: Tree = field(default_factory=dict)
    show: Callable[[Predict], list[dict[str, Any]]] | None = None
    """Makes sample outputs, with the functions of `samples`."""
    data: str | None = None
    """The checksum of data that has no fixed version."""


@dataclass(frozen=True, kw_only=True)
class Recipe(Case):
    """A case whose builder gives a Lesson. It passes if the test score beats the baseline, and meets any `target`."""

    steps: int
    metric: str
    target: float | None = None
    rate: Callable[[int], float] | None = None
    """The learning rate at each step, if it is not the constant one among the options."""
    looks: int = 20
    """How many times the validation set is scored."""
    patience: int | None = None
    """Stop after so many looks without a better score, and go back to the best weights."""
    tier: Tier = "training"
    download: bool = True


def recipe(
    name: str, lesson: Callable[..., Lesson], options: Mapping[str, Any], steps: int, metric: str, **more: Any
) -> Recipe:
    build: Any = lesson
    return Recipe(name, build, options, steps=steps, metric=metric, **more)
