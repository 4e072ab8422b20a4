"""Hidden states through time."""

import math
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Scanned
from refbench.adapters.trees import Tree


def hidden_markov_model(xp: Any, start: Tensor, transitions: Tensor, emissions: Tensor, observations: Tensor) -> Tree:
    """Both algorithms share one pass each way. Smoothing works from the filtered states alone."""
    fits = xp.take_rows(xp.matrix_transpose(emissions), xp.matrix_transpose(observations))
    entries, backwards = xp.log(xp.matrix_transpose(transitions)), fits.shape[0] - 1 - xp.indices(fits.shape[0], fits)

    def forth(prior: Tensor, reach: Tensor, fit: Tensor) -> Scanned:
        evidence = xp.sum(prior * fit, axis=1, keepdims=True)
        filtered, best = prior * fit / evidence, reach + xp.log(fit)
        best = best - xp.max(best, axis=1, keepdims=True)
        return (filtered @ transitions, xp.max(best[:, None] + entries, axis=2)), (prior, filtered, best, evidence)

    def back(gain: Tensor, entry: Tensor, prior: Tensor, filtered: Tensor, best: Tensor) -> Scanned:
        smoothed, state = filtered * gain, xp.argmax(best + entry, axis=1)
        gain = xp.inner(smoothed / xp.where(prior == 0, 1, prior), transitions)
        return (gain, xp.take_rows(entries, state)), (smoothed, state)

    first = xp.broadcast_to(start, fits.shape[1:])
    _, (*kept, evidence) = xp.scan(forth, (first, xp.log(first)), (fits,))
    reverse = tuple(xp.take_rows(part, backwards) for part in kept)
    _, (posteriors, path) = xp.scan(back, (xp.ones_like(first), xp.zeros_like(first)), reverse)
    return {
        "log_likelihood": xp.sum(xp.log(evidence), axis=0)[:, 0],
        "posteriors": xp.permute(xp.take_rows(posteriors, backwards), (1, 0, 2)),
        "path": xp.matrix_transpose(xp.take_rows(path, backwards)),
    }


def particle_filter(
    xp: Any,
    transition: Tensor,
    emission: Tensor,
    observations: Tensor,
    particles: Tensor,
    noise: Tensor,
    uniforms: Tensor,
    *,
    deviation: float,
) -> Tree:
    def step(cloud: Tensor, seen: Tensor, push: Tensor, draws: Tensor) -> Scanned:
        cloud = xp.inner(cloud, transition) + push
        misses = xp.inner(cloud, emission) - seen
        logs = xp.sum(misses * misses, axis=1) * (-0.5 / deviation**2)
        weights = xp.softmax(logs, -1)
        mean, totals = xp.matmul(weights, cloud), xp.cumsum(weights, 0)
        survivors = xp.take_rows(cloud, xp.count_below(totals[:-1], draws * totals[-1]))
        return (survivors,), (mean, xp.matmul(weights, (cloud - mean) ** 2), xp.logsumexp(logs, 0))

    _, (means, variances, evidence) = xp.scan(step, (particles,), (observations, noise, uniforms))
    constant = math.log(particles.shape[0]) + emission.shape[0] * math.log(math.tau * deviation**2) / 2
    return {"means": means, "variances": variances, "log_likelihood": xp.sum(evidence - constant)}
