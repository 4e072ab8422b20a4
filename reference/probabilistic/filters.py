"""Following a hidden state through time."""

import math

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import require_positive
from refbench.reference.probabilistic.chances import picks, require_distributions, require_shares
from refbench.reference.shapes import require_ids


def hidden_markov_model(start: Array, transitions: Array, emissions: Array, observations: Array) -> Named:
    """For sequences of symbols (batch, time): their `log_likelihood`, each state's `posteriors` at each time by the
    forward-backward algorithm, and by Viterbi's the likeliest `path`.

    transitions[i, j] is the chance of going from i to j, and emissions[i, k] that of seeing k in i.
    """
    require_distributions(start=start, transitions=transitions, emissions=emissions)
    require_ids("observations", observations, emissions.shape[1])
    fits = emissions.T[observations.T]  # (time, batch, states)
    # Scaling each step to a sum of 1 keeps long sequences from underflowing.
    filtered, evidence, predicted = np.empty_like(fits), np.empty_like(fits[..., :1]), start
    for t, fit in enumerate(fits):
        evidence[t] = (predicted * fit).sum(1, keepdims=True)
        if not evidence[t].all():
            raise ValueError(f"the observations are impossible under this model, from time {t}")
        filtered[t] = predicted * fit / evidence[t]
        predicted = filtered[t] @ transitions
    future = np.ones_like(fits)
    for t in range(len(fits) - 1, 0, -1):
        possible = filtered[t] > 0  # a state that cannot be reached may fit so well that it would overflow
        future[t - 1] = (fits[t] * future[t] * possible / evidence[t]) @ transitions.T
    return {
        "log_likelihood": np.log(evidence[..., 0].T.copy()).sum(1),  # along memory, which NumPy sums in pairs
        "posteriors": (filtered * future).swapaxes(0, 1),
        "path": _viterbi(start, transitions, fits),
    }


def _viterbi(start: Array, transitions: Array, fits: Array) -> Array:
    with np.errstate(divide="ignore"):
        best, moves, fits = np.log(start * fits[0]), np.log(transitions), np.log(fits)
    origins = []
    for fit in fits[1:]:
        offers = (best - best.max(1, keepdims=True))[:, :, None] + moves
        origins.append(offers.argmax(1))
        best = offers.max(1) + fit
    path = [best.argmax(1)]
    for origin in reversed(origins):
        path.append(origin[np.arange(len(origin)), path[-1]])
    return np.stack(path[::-1], axis=1)


def weighed(particles: Array, emission: Array, observation: Array, deviation: float) -> tuple[Array, Array]:
    """The particles' weights, which sum to 1, and the logarithm of the observation's mean density."""
    logs = -np.square((observation - particles @ emission.T) / deviation).sum(1) / 2
    weights = np.exp(logs - logs.max())
    constant = len(observation) * math.log(deviation * math.sqrt(2 * math.pi))
    return weights / weights.sum(), np.log(weights.mean()) + logs.max() - constant


def particle_filter(
    transition: Array,
    emission: Array,
    observations: Array,
    particles: Array,
    noise: Array,
    uniforms: Array,
    *,
    deviation: float = 1.0,
) -> Named:
    """The bootstrap filter for state ← transition·state + noise, seen as emission·state + N(0, deviation²).

    At time t the particles move by noise[t], are weighed by observations[t], and are drawn again by uniforms[t].
    Returns their weighted `means` and `variances` at every time, and the estimate of the `log_likelihood`.
    """
    require_positive(deviation=deviation)
    require_shares(uniforms=uniforms)
    means, variances, evidence = [], [], []
    for observation, push, draws in zip(observations, noise, uniforms, strict=True):
        particles = particles @ transition.T + push
        weights, log_density = weighed(particles, emission, observation, deviation)
        means.append(weights @ particles)
        variances.append(weights @ np.square(particles - means[-1]))
        evidence.append(log_density)
        particles = particles[picks(weights, draws)]
    return {"means": np.stack(means), "variances": np.stack(variances), "log_likelihood": np.sum(evidence)}
