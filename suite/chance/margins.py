"""Moves draws away from the decisions that they feed, so that whole runs compare exactly.

Each function takes the reference's own path, and is a task's `settle`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.probabilistic import filters, posteriors, searches
from refbench.reference.probabilistic.chances import picks
from refbench.reference.reinforcement.cartpole import cartpole, overshoot
from refbench.suite.judging.problem import Undefined
from refbench.suite.margins import stand_ins
from refbench.suite.precision import Precision

Options = Mapping[str, Any]
_REACH = 1000
"""In roundings of what is compared. Honest errors stay within 16 units, and a unit is a few of those."""


def _decisive(uniforms: Array, log_chances: Array, margins: Array) -> Array:
    """Draws on the same side of their chances, by a margin in the logarithm. Any that would pass 1 becomes certain."""
    logs, margins = np.log(uniforms), np.broadcast_to(margins, uniforms.shape)
    moved = np.where(
        logs < log_chances, np.minimum(logs, log_chances - margins), np.maximum(logs, log_chances + margins)
    )
    return np.exp(np.where(moved > 0, log_chances - margins, moved).clip(-80, 0))


def _until_still(inputs: Tree, move: Callable[[Tree], Array]) -> Tree:
    """A draw that changed sides changes its chain from there on, which needs another look."""
    for _ in range(200):
        uniforms = move(inputs)
        if np.allclose(uniforms, inputs["uniforms"], rtol=1e-9, atol=0):
            return inputs
        inputs = inputs | {"uniforms": uniforms}
    raise Undefined("the draws of this case do not settle")


def metropolis(inputs: Tree, options: Options, precision: Precision) -> Tree:
    joint = posteriors.log_joint(
        inputs["start"], inputs["x"], inputs["y"], options["likelihood"], options["prior_precision"]
    )[0]
    margin = _REACH / 10 * precision.eps * np.abs(joint).max()
    return _until_still(
        inputs, lambda now: _decisive(now["uniforms"], posteriors.mcmc(**now, **options)["log_ratio"], margin)
    )


def annealing(inputs: Tree, options: Options, precision: Precision) -> Tree:
    temperatures = np.geomspace(options["hot"], options["cold"], len(inputs["uniforms"]))[:, None]
    margins = 10 * _REACH * precision.eps / temperatures  # the function's slope reaches 63

    def move(now: Tree) -> Array:
        return _decisive(
            now["uniforms"], -searches.simulated_annealing(**now, **options)["rises"] / temperatures, margins
        )

    return _until_still(inputs, move)


def tournaments(inputs: Tree, options: Options, precision: Precision) -> Tree:
    """A close rival gives its place to the winner."""
    rivals, costs = inputs["contestants"], searches.genetic_algorithm(**inputs)["costs"]
    theirs = costs[np.arange(len(costs))[:, None, None, None], rivals]
    winners = np.take_along_axis(rivals, theirs.argmin(3, keepdims=True), 3)
    close = theirs - theirs.min(3, keepdims=True) < 10 * _REACH * precision.eps
    return inputs | {"contestants": np.where(close, winners, rivals)}


def resampling(inputs: Tree, options: Options, precision: Precision) -> Tree:
    """Each draw goes to the middle of its particle's share, or of the largest if that share is too thin."""
    particles, settled = inputs["particles"], []
    for observation, push, draws in zip(inputs["observations"], inputs["noise"], inputs["uniforms"], strict=True):
        particles = particles @ inputs["transition"].T + push
        weights, log_density = filters.weighed(particles, inputs["emission"], observation, options["deviation"])
        drawn = picks(weights, draws)
        blur = precision.eps * (_REACH / 4 + 16 * (abs(log_density) + np.abs(observation).max() / options["deviation"]))
        if np.mean(weights[drawn] > blur) < 0.75:
            raise Undefined(f"in {precision.name} the shares of so many particles are too thin to judge a draw")
        drawn = np.where(weights[drawn] > blur, drawn, weights.argmax())
        settled.append((weights.cumsum() - weights / 2)[drawn])
        particles = particles[drawn]
    return inputs | {"uniforms": np.stack(settled)}


def transitions(inputs: Tree, options: Options, precision: Precision) -> Tree:
    """A draw near any cumulative probability goes to the middle of the nearest wide gap between two."""
    bounds, margin = np.unique(np.append(inputs["transitions"].cumsum(-1), 0)), _REACH / 30 * precision.eps
    if not (wide := np.diff(bounds) > 2 * margin).any():
        raise Undefined("the transitions leave no draw clear of rounding")
    lows, highs, uniforms = bounds[:-1][wide], bounds[1:][wide], inputs["uniforms"]
    gap = np.searchsorted(highs, uniforms).clip(max=len(highs) - 1)
    clear = (uniforms > lows[gap] + margin) & (uniforms < highs[gap] - margin)
    return inputs | {"uniforms": np.where(clear, uniforms, (lows[gap] + highs[gap]) / 2)}


def greedy(learn: Callable[..., Tree], chosen: str) -> Callable[[Tree, Options, Precision], Tree]:
    """Where the best action leads narrowly, it is taken by a guess. The first ties of a table of zeros stay."""

    def settle(inputs: Tree, options: Options, precision: Precision) -> Tree:
        inputs = transitions(inputs, options, precision)
        learnt = learn(**inputs, **options)
        close = learnt["leads"] < _REACH * precision.eps * np.abs(learnt["q_values"]).max()
        close[0] &= inputs["q_values"].any()
        if not options["epsilon"] and learnt["leads"][close].any():
            raise Undefined("an action leads narrowly, and with an epsilon of 0 no guess can take it")
        return inputs | {
            "coins": np.where(close, 0, inputs["coins"]),
            "guesses": np.where(close, learnt[chosen], inputs["guesses"]),
        }

    return settle


def limits(inputs: Tree, options: Options, precision: Precision) -> Tree:
    """An episode that grazes a limit gives its place to another."""
    states = cartpole(**inputs)["states"].reshape(-1, *inputs["start"].shape)
    kept = stand_ins((np.abs(overshoot(states)) > _REACH * precision.eps).all(0))
    return {"start": inputs["start"][kept], "actions": inputs["actions"][..., kept]}
