"""Approximating the posterior of a linear model's weights, by optimizing and by sampling."""

import math

import numpy as np
import scipy

from refbench.reference.activations import logistic_pair
from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import require_choice, require_positive
from refbench.reference.probabilistic.chances import require_shares


def log_joint(weights: Array, x: Array, y: Array, likelihood: str, prior_precision: float) -> tuple[Array, Array]:
    """log p(y, weights) less its constant, for each row of weights, and its gradient."""
    require_choice("likelihood", likelihood, ("gaussian", "logistic"))
    require_positive(prior_precision=prior_precision)
    if likelihood == "logistic":
        require_shares(y=y)
    scores = weights @ x.T
    if likelihood == "gaussian":
        fits, slopes = -np.square(y - scores) / 2, y - scores
    else:
        above, below = logistic_pair(scores)
        fits = -y * np.logaddexp(0, -scores) - (1 - y) * np.logaddexp(0, scores)
        slopes = y * below - (1 - y) * above
    return fits.sum(1) - prior_precision * np.vecdot(weights, weights) / 2, slopes @ x - prior_precision * weights


def variational_inference(
    x: Array,
    y: Array,
    noise: Array,
    *,
    likelihood: str = "gaussian",
    prior_precision: float = 1.0,
    learning_rate: float = 0.1,
    mean_field: bool = False,
) -> Named:
    """Fits q = N(mean, factor·factorᵀ) to the posterior of w, where y is N(x·w, 1) or Bernoulli(sigmoid(x·w)).

    Step t draws w = mean + factor·noise[t], and climbs the `elbo` at learning_rate / rows. The gradient goes through
    the draws alone, so its noise vanishes where q is the posterior. `factor` is lower triangular, or diagonal with
    `mean_field`, and starts at I / √rows. The elbo of each step lacks its constant.
    """
    require_positive(learning_rate=learning_rate)
    identity, rate = np.eye(x.shape[1], dtype=x.dtype), learning_rate / len(x)
    if likelihood == "gaussian" and rate * (np.linalg.norm(x, 2) ** 2 + prior_precision) >= 2:
        raise ValueError("the ascent would diverge: scale the features down, or lower learning_rate")
    mean, factor, elbo = np.zeros_like(x[0]), identity / math.sqrt(len(x)), []
    for draws in noise:
        joint, slopes = log_joint(mean + draws @ factor.T, x, y, likelihood, prior_precision)
        elbo.append(np.mean(joint + np.vecdot(draws, draws) / 2) + np.log(np.abs(factor.diagonal())).sum())
        slopes = slopes + scipy.linalg.solve_triangular(factor, draws.T, lower=True, trans="T").T  # less that of log q
        widening = slopes.T @ draws / len(draws)
        mean, factor = (
            mean + rate * slopes.mean(0),
            factor + rate * (widening * identity if mean_field else np.tril(widening)),
        )
    return {"mean": mean, "factor": factor, "elbo": np.stack(elbo)}


def mcmc(
    x: Array,
    y: Array,
    start: Array,
    proposals: Array,
    uniforms: Array,
    *,
    likelihood: str = "gaussian",
    prior_precision: float = 1.0,
    step: float = 0.05,
    langevin: bool = False,
) -> Named:
    """Metropolis-Hastings chains on the posterior of w, where y is N(x·w, 1) or Bernoulli(sigmoid(x·w)).

    Step t proposes w + step·proposals[t], with `langevin` plus step²/2 times the gradient of log p. It accepts if
    log uniforms[t] is below the `log_ratio` of p(new)·q(old | new) to p(old)·q(new | old). Returns all `samples`.
    """
    require_positive(step=step)
    require_shares(uniforms=uniforms)
    drift, weights, samples, ratios = step**2 / 2 * langevin, start, [], []
    joint, slopes = log_joint(weights, x, y, likelihood, prior_precision)
    for forth, uniform in zip(proposals, uniforms, strict=True):
        offered = weights + drift * slopes + step * forth
        new_joint, new_slopes = log_joint(offered, x, y, likelihood, prior_precision)
        back = forth + drift / step * (slopes + new_slopes)  # minus the draw that would undo this one
        ratios.append(new_joint - joint + (np.vecdot(forth, forth) - np.vecdot(back, back)) / 2)
        accepted = uniform < np.exp(np.minimum(ratios[-1], 0))
        joint, slopes = np.where(accepted, new_joint, joint), np.where(accepted[:, None], new_slopes, slopes)
        samples.append(weights := np.where(accepted[:, None], offered, weights))
    return {"samples": np.stack(samples), "log_ratio": np.stack(ratios)}
