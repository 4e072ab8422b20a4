"""Tables of values, learnt from experience. Their items are steps of an environment."""

from functools import partial

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.reinforcement import tabular
from refbench.suite.cases import Case, Draw
from refbench.suite.chance import margins
from refbench.suite.chance.closed_forms import chain_values, option_values, value_gap
from refbench.suite.chance.draws import by_chance, coarse_distributions, coarse_uniforms, scored
from refbench.suite.stress import stressed

_GAP = "largest error against dynamic programming, as a share of the values' range"
_AXES = {"start": "environments", "uniforms": "steps environments"}


def _walks(draw: Draw, states: int = 7, steps: int = 40, count: int = 11, actions: tuple[int, ...] = ()) -> Tree:
    return {
        "transitions": coarse_distributions(draw, states, *actions, states),
        "rewards": draw.normal(states, *actions, 1) + draw.normal(states, *actions, states) / 2,
        "start": draw.integers(states, count),
        "uniforms": coarse_uniforms(draw, steps, count),
    }


def _trials(
    draw: Draw, states: int = 7, steps: int = 40, count: int = 11, options: int = 0, prior: float = 1.0
) -> Tree:
    """With `options`, each has a policy of its own, and ends in about half of the states."""
    walks, choices = _walks(draw, states, steps, count, (3,)), options or 3
    explored = {"coins": coarse_uniforms(draw, steps, count), "guesses": draw.integers(choices, steps, count)}
    ends = (draw.rng.random((choices, states)) < 0.4) | np.eye(choices, states, dtype=bool)
    given = {"policies": draw.integers(3, choices, states), "mask": ends} if options else {}
    return walks | given | {"q_values": prior * draw.normal(states, choices)} | explored


td_learning = by_chance(
    tabular.td_learning,
    (
        *stressed(Case("walks", _walks), "rewards", only="offset tiny strided"),
        Case("short_sighted", _walks, {"discount": 0.6}),
        Case("slow", _walks, {"learning_rate": 0.2}),
        Case("traces", _walks, {"trace_decay": 0.7, "discount": 0.8, "learning_rate": 1.0, "decay": 0.1}),
        Case("batch", partial(_walks, states=32, steps=100, count=512), items=51200),
    ),
    _AXES | {"transitions": "states states", "rewards": "states states"},
    integers=("start",),
    settle=margins.transitions,
    quality=scored(
        _GAP,
        partial(_walks, steps=1500, count=512),
        lambda inputs, learnt: value_gap(learnt["output"], chain_values(inputs["transitions"], inputs["rewards"], 0.9)),
        trace_decay=0.5,
        learning_rate=2.0,
        decay=0.02,
    ),
)

_ACTING = _AXES | {
    "transitions": "states actions states",
    "rewards": "states actions states",
    "coins": "steps environments",
    "guesses": "steps environments",
}
_CAUTIOUS = {"epsilon": 0.1, "discount": 0.8, "learning_rate": 0.3}
_CONVERGING = {"epsilon": 0.5, "learning_rate": 1.0, "decay": 0.04}
_options = partial(_trials, options=4)


def _gap(inputs: Tree, learnt: Tree) -> float:
    return value_gap(learnt["q_values"], option_values(inputs, 0.9))


q_learning = by_chance(
    tabular.q_learning,
    (
        *stressed(Case("world", _trials), "rewards q_values", only="tiny large strided"),
        Case("decaying", _trials, {"decay": 0.1}),
        Case("from_zero", partial(_trials, prior=0.0), _CAUTIOUS),
        Case("batch", partial(_trials, states=32, steps=100, count=512), items=51200),
    ),
    _ACTING | {"q_values": "states actions"},
    integers=("start", "guesses"),
    exact=("coins",),
    settle=margins.greedy(tabular.q_learning, "actions"),
    quality=scored(_GAP, partial(_trials, steps=1500, count=512), _gap, **_CONVERGING),
)
hierarchical_q_learning = by_chance(
    tabular.hierarchical_q_learning,
    (
        *stressed(Case("world", _options), "rewards q_values", only="tiny large strided"),
        Case("decaying", _options, {"decay": 0.1}),
        Case("from_zero", partial(_options, prior=0.0), _CAUTIOUS),
        Case("batch", partial(_options, states=32, steps=100, count=512), items=51200),
    ),
    _ACTING | {"q_values": "states options", "policies": "options states", "mask": "options states"},
    integers=("policies", "start", "guesses"),
    exact=("coins",),
    settle=margins.greedy(tabular.hierarchical_q_learning, "options"),
    quality=scored(_GAP, partial(_options, steps=1500, count=1024), _gap, **_CONVERGING),
)
