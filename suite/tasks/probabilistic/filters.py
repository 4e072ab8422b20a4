"""Hidden states through time."""

from functools import partial
from types import SimpleNamespace

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Named
from refbench.reference.probabilistic import filters
from refbench.reference.probabilistic.chances import outcomes
from refbench.reference.shapes import require_ids
from refbench.suite.cases import Case, Draw
from refbench.suite.chance import margins
from refbench.suite.chance.closed_forms import kalman_filter
from refbench.suite.chance.draws import by_chance, distributions, scored
from refbench.suite.stress import stressed
from refbench.suite.task import View


def _sequences(
    draw: Draw, batch: int = 5, time: int = 23, states: int = 4, symbols: int = 7, onward: bool = False
) -> Tree:
    """With `onward`, the chain starts in its first state, and can only stay or go to the next."""
    start, transitions = distributions(draw, states), distributions(draw, states, states)
    if onward:
        start, transitions = (
            np.eye(states)[0],
            0.75 * np.eye(states) + 0.25 * np.eye(states)[np.minimum(np.arange(states) + 1, states - 1)],
        )
    emissions, chances, seen = distributions(draw, states, symbols), np.tile(start, (batch, 1)), []
    for _ in range(time):
        hidden = outcomes(chances, draw.rng.random(batch))
        seen.append(outcomes(emissions[hidden], draw.rng.random(batch)))
        chances = transitions[hidden]
    return {"start": start, "transitions": transitions, "emissions": emissions, "observations": np.stack(seen, axis=1)}


def _likeliest(given: SimpleNamespace) -> View:
    """Paths tie wherever symbols repeat, so a path is judged by its probability."""

    def view(answer: Named) -> Tree:
        require_ids("path", path := answer["path"], len(given.start))
        steps = (
            given.start[path[:, :1]],
            given.transitions[path[:, :-1], path[:, 1:]],
            given.emissions[path, given.observations],
        )
        return answer | {"path": np.log(np.hstack(steps)).sum(1)}

    return view


hidden_markov_model = by_chance(
    filters.hidden_markov_model,
    (
        *stressed(Case("sequences", _sequences), "", only="strided transposed", time=(1, 1009)),
        Case("left_to_right", partial(_sequences, onward=True)),
        Case("batch", partial(_sequences, batch=64, time=100, states=16, symbols=32), items=64),
    ),
    {"start": "states", "transitions": "states states", "emissions": "states symbols", "observations": "batch time"},
    integers=("observations",),
    invariants=_likeliest,
)

_PROCESS = 0.5


def _track(draw: Draw, time: int = 17, count: int = 67, shift: float = 0.0, outlier: float = 0.0) -> Tree:
    """Three coordinates that turn slowly, of which two mixtures are seen. A `shift` needs them to stand still."""
    turn = np.eye(3) if shift else 0.95 * np.linalg.qr(np.eye(3) + draw.normal(3, 3) / 4)[0]
    emission, state, seen = draw.weight(3, 2).T, shift + draw.normal(3), []
    for _ in range(time):
        state = turn @ state + _PROCESS * draw.normal(3)
        seen.append(emission @ state + draw.normal(2))
    seen[time // 2] += outlier
    draws = {"noise": _PROCESS * draw.normal(time, count, 3), "uniforms": draw.rng.random((time, count))}
    model = {"transition": turn, "emission": emission, "observations": np.stack(seen)}
    return model | {"particles": shift + draw.normal(count, 3)} | draws


def _from_kalman(inputs: Tree, outputs: Tree) -> float:
    means, variances = kalman_filter(inputs, _PROCESS, 1.0)
    return float(np.sqrt(np.mean(np.square(outputs["means"] - means) / variances)))


particle_filter = by_chance(
    filters.particle_filter,
    (
        *stressed(Case("track", _track), "", only="strided transposed"),
        Case("precise", _track, {"deviation": 0.5}),
        Case("outlier", partial(_track, outlier=40.0), tier="stress"),
        Case("far_from_the_origin", partial(_track, shift=300.0), tier="stress"),
        Case("batch", partial(_track, time=40, count=2048), items=40 * 2048),
    ),
    {
        "transition": "features features",
        "emission": "sensors features",
        "observations": "time sensors",
        "particles": "particles features",
        "noise": "time particles features",
        "uniforms": "time particles",
    },
    settle=margins.resampling,
    quality=scored(
        "distance from the Kalman filter's means, in its deviations",
        partial(_track, time=30, count=16384),
        _from_kalman,
    ),
)
