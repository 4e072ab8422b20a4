"""A case is one input to a task. It is built on demand from a seed, and knows no backend."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.suite.judging.problem import Judging
from refbench.suite.precision import Precision

Tier: TypeAlias = Literal["ordinary", "stress", "extreme", "training"]
TIERS: tuple[Tier, ...] = ("ordinary", "stress", "extreme")


@dataclass(frozen=True)
class Draw:
    """What a case is built from: seeded randomness, and the precision that its values must suit."""

    rng: "np.random.Generator"
    precision: Precision

    def normal(self, *shape: int) -> Array:
        return self.rng.standard_normal(shape)

    def integers(self, count: int, *shape: int) -> Array:
        """Ids from 0 to count - 1."""
        return self.rng.integers(count, size=shape)

    def weight(self, *shape: int) -> Array:
        """A weight whose last axis is the output, scaled to keep the variance of its input."""
        return self.normal(*shape) / np.sqrt(np.prod(shape[:-1]))


Builder: TypeAlias = Callable[..., Tree]
"""`builder(draw)` gives a task's arrays by name, in float64."""


@dataclass(frozen=True)
class Case:
    name: str
    build: Builder
    options: Mapping[str, Any] = field(default_factory=dict)
    tier: Tier = "ordinary"
    items: int | None = None
    """Set on a case that is also timed: the rows, images or weights that one call handles."""
    layout: str = "contiguous"
    """How the arrays lie in memory."""
    exact: tuple[str, ...] = ()
    """As `Task.exact`, for this case."""
    judging: Judging | None = None
    """Set where more than one answer is right."""
    near_overflow: bool = False
    pass_options: bool = True
    """False to judge a function's own defaults."""
    derive: "Callable[[Case], Case] | None" = None
    """On a stress variant: makes the same variant of another ordinary case."""
    download: bool = False
    """It needs data that is not bundled."""
    slow: bool = False
    resized_from: "Case | None" = None
    """On a case of a size that a user chose."""

    @property
    def on_request(self) -> bool:
        """It runs only in the full profile or when named."""
        return self.download or self.slow
