"""Searches for a global minimum."""

from functools import partial

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.probabilistic import searches
from refbench.suite.cases import Case, Draw
from refbench.suite.chance import margins
from refbench.suite.chance.draws import by_chance, scored
from refbench.suite.stress import stressed


def _moves(draw: Draw, *shape: int) -> Array:
    """Of every size from fine adjustments to jumps between pits."""
    return draw.normal(*shape) * 10 ** draw.rng.uniform(-2, 0.3, shape)


def _annealed(draw: Draw, steps: int = 60, chains: int = 7, width: int = 3) -> Tree:
    """Each proposal moves one coordinate."""
    return {
        "optimum": draw.rng.uniform(-1, 1, width),
        "start": draw.rng.uniform(-5, 5, (chains, width)),
        "proposals": _moves(draw, steps, chains, 1) * np.eye(width)[draw.integers(width, steps, chains)],
        "uniforms": draw.rng.random((steps, chains)),
    }


def _far_away(draw: Draw) -> Tree:
    """The moves are too short to jump from pit to pit, so plain descent stays where it starts."""
    inputs = _annealed(draw, 6000, 128, 2)
    return inputs | {
        "start": inputs["optimum"] + np.full((128, 2), 3),
        "proposals": draw.rng.uniform(-0.3, 0.3, (6000, 128, 2)),
    }


def _bred(draw: Draw, generations: int = 12, size: int = 23, width: int = 5, rivals: int = 3) -> Tree:
    shape = generations, size, width
    return {
        "optimum": draw.rng.uniform(-1, 1, width),
        "population": draw.rng.uniform(-5, 5, shape[1:]),
        "contestants": draw.integers(size, generations, size, 2, rivals),
        "mask": draw.rng.random(shape) < 0.5,
        "mutations": _moves(draw, *shape) * (draw.rng.random(shape) < 0.5 / width),
    }


def _nearest(inputs: Tree, points: Array, costs: Array) -> float:
    return float(np.abs(points[costs.argmin()] - inputs["optimum"]).max())


_DISTANCE = "distance of the best point from the global minimum, where other minima lie at 1"

simulated_annealing = by_chance(
    searches.simulated_annealing,
    (
        *stressed(Case("chains", _annealed), "", only="strided transposed"),
        Case("warm", _annealed, {"hot": 30.0, "cold": 3.0}),
        Case("batch", partial(_annealed, steps=100, chains=256, width=8), {"cold": 0.3}, items=25600),
    ),
    {
        "optimum": "features",
        "start": "chains features",
        "proposals": "steps chains features",
        "uniforms": "steps chains",
    },
    settle=margins.annealing,
    quality=scored(
        _DISTANCE,
        _far_away,
        lambda inputs, found: _nearest(inputs, found["positions"], found["energies"][-1]),
        hot=30.0,
        cold=0.05,
    ),
)
genetic_algorithm = by_chance(
    searches.genetic_algorithm,
    (
        *stressed(Case("population", _bred), "", only="strided transposed"),
        Case("pairs", partial(_bred, rivals=2)),
        Case("batch", partial(_bred, generations=40, size=512, width=16), items=40 * 512),
    ),
    {
        "optimum": "features",
        "population": "individuals features",
        "contestants": "generations individuals parents rivals",
        "mask": "generations individuals features",
        "mutations": "generations individuals features",
    },
    integers=("contestants",),
    settle=margins.tournaments,
    quality=scored(
        _DISTANCE,
        partial(_bred, generations=100, size=256, width=8),
        lambda inputs, found: _nearest(
            inputs, found["population"], searches.rastrigin(found["population"] - inputs["optimum"])
        ),
    ),
)
