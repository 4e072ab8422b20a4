"""Networks that learn to balance the pole. Their items are steps of an environment."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.models import agents
from refbench.reference.reinforcement.cartpole import cartpole
from refbench.suite.cases import Case, Draw
from refbench.suite.networks.records import ADAM, MOMENTUM, network_task, run_of, sampling
from refbench.suite.networks.weights import dense_layers, layer
from refbench.suite.training.recipe import Lesson, Recipe, recipe


def _upright(draw: Draw, count: int) -> Array:
    """As gymnasium starts an episode."""
    return draw.rng.uniform(-0.05, 0.05, (count, 4))


def _leaning(draw: Draw, count: int) -> Array:
    """Some of these fall within a few steps."""
    return draw.rng.uniform(-1, 1, (count, 4)) * (2, 1, 0.19, 1.5)


def steps_by_the_lean(start: Array) -> Array:
    """How long each episode lasts under the policy of pushing towards the lean."""
    states, steps = start, np.ones(len(start))
    for _ in range(agents.LONGEST - 1):
        moved = cartpole(states, (states[:, 2] >= 0).astype(int))
        states, steps = moved["states"], steps + ~moved["ended"]
    return steps


def _balancing(
    name: str,
    start: Callable[[Draw], Tree],
    batch: Callable[..., Tree],
    options: Tree,
    steps: int,
    trial: Callable[[Draw, int], Any] = _upright,
    **more: Any,
) -> Recipe:
    def lesson(draw: Draw) -> Lesson:
        test, taken = trial(draw, 500), itertools.count(1)
        return Lesson(
            **start(draw),
            batch=lambda step: batch(draw, step, next(taken)),
            validation=(trial(draw, 100), None),
            test=(test, None),
            score=lambda lasted, _: agents.LONGEST - float(lasted.mean()),
            baseline=(
                "pushing towards the lean",
                agents.LONGEST - float(steps_by_the_lean(_upright(draw, 500)).mean()),
            ),
        )

    metric = "steps by which the mean episode falls short of 200"
    return recipe(name, lesson, options | {"play": True}, steps, metric, target=5.0, download=False, **more)


def _policy(draw: Draw, hidden: int = 16) -> Tree:
    return {"weights": dense_layers(draw, 4, hidden, 1, gain=0.7)}


def _episodes(draw: Draw, count: int, steps: int = 24, start: Callable[[Draw, int], Array] = _leaning) -> Tree:
    return {"x": {"start": start(draw, count), "draws": draw.rng.logistic(size=(count, steps))}}


policy_gradient = network_task(
    agents.POLICY_GRADIENT,
    "dense swish softplus matmul cartpole",
    (
        run_of("small", _policy, _episodes, ADAM, 16, items=16 * 24),
        run_of("short_sighted", _policy, _episodes, MOMENTUM | {"discount": 0.7}, 16),
        sampling("predict", _policy, _leaning),
        sampling("play", _policy, lambda draw, count: _episodes(draw, count)["x"], play=True),
        run_of("large", partial(_policy, hidden=64), _episodes, ADAM, 1024, steps=2, items=1024 * 24, slow=True),
    ),
    _balancing(
        "cartpole",
        _policy,
        lambda draw, *_: _episodes(draw, 64, agents.LONGEST, _upright),
        ADAM | {"learning_rate": 0.02},
        200,
        # Scored with its own randomness. Acting greedily, even some untrained policies keep the pole up.
        lambda draw, count: _episodes(draw, count, agents.LONGEST, _upright)["x"],
        looks=10,
    ),
    integers=(),
)


def _learner(
    draw: Draw,
    count: int = 8,
    capacity: int = 64,
    hidden: int = 16,
    dueling: bool = False,
    prioritized: bool = False,
    fresh: bool = False,
) -> Tree:
    """Unless it is `fresh`, it has a full memory, a target that differs, and episodes that are about to be cut off."""
    weights = dense_layers(draw, 4, hidden, hidden, gain=1) | layer(
        draw, "actions", hidden, 2, gain=0.1 if fresh else 3
    )
    weights |= layer(draw, "value", hidden, 1, gain=0.1) if dueling else {}
    before, right, full = _leaning(draw, capacity), draw.integers(2, capacity), float(not fresh)
    moved = cartpole(before, right)
    memory = {"before": before, "right": right, "after": moved["states"], "going": ~moved["ended"]}
    memory |= {"priority": draw.rng.uniform(0.1, 1, capacity)} if prioritized else {}
    state = {name: full * rows for name, rows in memory.items()}
    state |= {
        "playing": (_upright if fresh else _leaning)(draw, count),
        "age": full * (agents.LONGEST - 1 - np.arange(count) % 8),
    }
    state |= {f"target_{name}": weight + full * draw.normal(*weight.shape) / 10 for name, weight in weights.items()}
    return {"weights": weights, "state": state}


def _step(
    draw: Draw, count: int, rows: int = 64, draws: int = 3, epsilon: float = 0.3, prioritized: bool = False
) -> Tree:
    acting = {
        "explore": draw.rng.random(count) < epsilon,
        "guess": draw.rng.random(count) < 0.5,
        "start": _upright(draw, count),
    }
    return {
        "x": acting | {"replay": draw.rng.random((count, draws)) if prioritized else draw.integers(rows, count, draws)}
    }


def _replaying(name: str, options: Tree, count: int = 8, capacity: int = 64, hidden: int = 16, **more: Any) -> Case:
    """The target network is renewed in the third step."""
    prioritized = bool(options.get("prioritized"))
    model = partial(
        _learner, count=count, capacity=capacity, hidden=hidden, dueling=name == "dueling", prioritized=prioritized
    )
    plain = run_of(name, model, partial(_step, rows=capacity, prioritized=prioritized), options, count)
    return Case(name, lambda draw: plain.build(draw) | {"noise": np.arange(5) == 2}, options, **more)


def _deep_q(name: str, dueling: bool = False, **options: Any) -> Recipe:
    """16 environments, a memory of 500 steps of each, 128 rows to a batch, and a new target every 25 steps."""
    count, capacity, prioritized = 16, 8000, bool(options.get("prioritized"))

    def batch(draw: Draw, step: int, taken: int) -> Tree:
        """A shortened training skips steps of the schedule, and fills its memory by those that it takes."""
        rows, epsilon = min(count * taken, capacity), max(1 - step / 1000, 0.1)
        return _step(draw, count, rows, 8, epsilon, prioritized) | {"noise": np.array(taken % 25 == 1)}

    model = partial(
        _learner, count=count, capacity=capacity, hidden=64, dueling=dueling, prioritized=prioritized, fresh=True
    )
    return _balancing(name, model, batch, ADAM | options, 5000, rate=lambda step: 0.002 * min(1, 2 - step / 2500))


dqn = network_task(
    agents.DQN,
    "dense swish huber cartpole",
    (
        _replaying("small", ADAM, items=8),
        _replaying("double", MOMENTUM | {"double": True, "discount": 0.8}),
        _replaying("dueling", MOMENTUM),
        _replaying("prioritized", MOMENTUM | {"prioritized": True}),
        sampling("predict", lambda draw: {"weights": _learner(draw, dueling=True)["weights"]}, _leaning),
        sampling("play", lambda draw: {"weights": _learner(draw)["weights"]}, _leaning, play=True),
        _replaying("large", ADAM, 64, 8192, 128, items=64, slow=True),
    ),
    _deep_q("cartpole"),
    _deep_q("double", double=True),
    _deep_q("dueling", dueling=True),
    _deep_q("prioritized", prioritized=True),
    integers=(),
)
