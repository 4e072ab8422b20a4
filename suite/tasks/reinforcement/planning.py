"""Worlds whose rules are known."""

from functools import partial

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.reinforcement import cartpole as physics
from refbench.reference.reinforcement import planning
from refbench.suite.cases import Case, Draw
from refbench.suite.chance import margins
from refbench.suite.chance.draws import by_chance, distributions
from refbench.suite.stress import stressed


def _episodes(draw: Draw, steps: int = 31, count: int = 37, spread: tuple[float, ...] = (0.05,) * 4) -> Tree:
    return {
        "start": draw.rng.uniform(-1, 1, (count, 4)) * spread,
        "actions": draw.integers(2, *[steps] * bool(steps), count),
    }


_anywhere = partial(_episodes, spread=(2.39, 3.0, 0.2, 3.0))

cartpole = by_chance(
    physics.cartpole,
    (
        *stressed(Case("episodes", _episodes), "", only="strided transposed"),
        Case("anywhere", _anywhere),
        Case("one_step", partial(_anywhere, steps=0)),
        Case("batch", partial(_episodes, steps=20, count=4096), items=20 * 4096),
    ),
    {"start": "environments features"},
    integers=("actions",),
    settle=margins.limits,
    slices=lambda name, ndim, options: (ndim - 1,),
)


def _world(draw: Draw, states: int = 13, actions: int = 3, masked: bool = False) -> Tree:
    allowed = (draw.rng.random((states, actions)) < 0.5) | (np.arange(actions) == draw.integers(actions, states, 1))
    world = {
        "transitions": distributions(draw, states, actions, states, concentration=0.3),
        "rewards": draw.normal(states, actions, states) - 1,
    }
    return world | ({"mask": allowed} if masked else {})


value_iteration = by_chance(
    planning.value_iteration,
    (
        *stressed(Case("world", _world), "rewards", only="offset tiny large strided transposed"),
        Case("forbidden_actions", partial(_world, masked=True)),
        Case("three_sweeps", _world, {"sweeps": 3, "discount": 0.5}),
        Case("far_sighted", _world, {"sweeps": 700, "discount": 0.99}, tier="stress"),
        Case("batch", partial(_world, states=256, actions=4), items=50 * 256),
    ),
    {"transitions": "states actions states", "rewards": "states actions states", "mask": "states actions"},
)


def _hidden_world(
    draw: Draw, states: int = 5, actions: int = 3, signs: int = 4, points: int = 11, time: int = 9
) -> Tree:
    return {
        "transitions": distributions(draw, states, actions, states, concentration=0.3),
        "emissions": distributions(draw, actions, states, signs, concentration=0.5),
        "rewards": draw.normal(states, actions),
        "beliefs": distributions(draw, points, states, concentration=0.5),
        "actions": draw.integers(actions, time),
        "observations": draw.integers(signs, time),
    }


pomdp = by_chance(
    planning.pomdp,
    (
        *stressed(Case("world", _hidden_world), "rewards", only="tiny large strided", time=(503,)),
        Case("two_sweeps", _hidden_world, {"sweeps": 2, "discount": 0.5}),
        Case("batch", partial(_hidden_world, states=16, actions=4, points=96), items=960),
    ),
    {
        "transitions": "states actions states",
        "emissions": "actions states signs",
        "rewards": "states actions",
        "beliefs": "points states",
        "actions": "time",
        "observations": "time",
    },
    integers=("actions", "observations"),
    decides=True,
)
