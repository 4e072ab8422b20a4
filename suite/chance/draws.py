"""Random distributions, and draws that no rounding can move to another outcome."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.suite.cases import Builder, Case, Draw
from refbench.suite.judging.slices import whole
from refbench.suite.precision import FLOAT64, WIDE_DTYPES
from refbench.suite.task import Quality, Task

_PARTS = 1024


def distributions(draw: Draw, *shape: int, concentration: float = 1.0) -> Array:
    return draw.rng.dirichlet(np.full(shape[-1], concentration), shape[:-1])


def coarse_distributions(draw: Draw, *shape: int) -> Array:
    """In multiples of 1/1024, so that their cumulative sums are exact."""
    return draw.rng.multinomial(_PARTS, distributions(draw, *shape)) / _PARTS


def coarse_uniforms(draw: Draw, *shape: int) -> Array:
    """Halfway between those multiples."""
    return (draw.integers(_PARTS, *shape) + 0.5) / _PARTS


def by_chance(reference: Callable[..., Any], cases: tuple[Case, ...], axes: dict[str, str], **more: Any) -> Task:
    fields: dict[str, Any] = {"dtypes": WIDE_DTYPES, "slices": whole, "axes": axes} | more
    return Task(reference, cases, **fields)


def scored(metric: str, build: Builder, score: Callable[[Tree, Tree], float], **options: Any) -> Quality:
    """`score(inputs, outputs)` compares a long free run with a closed form. The inputs are the same in every dtype."""
    inputs = cache(lambda: build(Draw(np.random.default_rng(0), FLOAT64)))
    return Quality(
        metric, Case("long", lambda draw: inputs(), options), lambda outputs: float(score(inputs(), outputs))
    )
