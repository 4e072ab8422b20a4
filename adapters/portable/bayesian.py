"""Bayesian regression: exact, variational, and by sampling."""

import math
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Scanned, State
from refbench.adapters.portable._arrays import centred, identity
from refbench.adapters.portable._distances import exact
from refbench.adapters.trees import Tree


def bayesian_linear_regression(xp: Any, x: Tensor, y: Tensor, queries: Tensor, *, updates: int) -> Tree:
    """One QR reduces the table to a square, so that no update reads the rows again.

    Each update is another QR. An SVD would serve them all, but some lose the small features beside large ones.
    """
    (x, x_mean), (y, y_mean), (rows, width) = centred(xp, x), centred(xp, y), x.shape
    square, prior = xp.qr(xp.concat([x, y[:, None]], axis=1))[1], identity(xp, width + 1, x)[:width]

    def posterior(noise: Tensor, weight: Tensor) -> State:
        """The weights, and the matrix whose Gram matrix is their covariance."""
        upper = xp.qr(xp.concat([xp.sqrt(noise) * square, xp.sqrt(weight) * prior], axis=0))[1]
        root = xp.solve_lower(xp.matrix_transpose(upper[:width, :width]), prior[:, :width])
        # One correction, since a prior far stronger than the data leaves them few digits in the factor.
        coef = xp.matmul(upper[:width, width], root)
        pull = (
            noise * xp.matmul(square[:, width] - xp.matmul(square[:, :width], coef), square[:, :width]) - weight * coef
        )
        return coef + xp.matmul(xp.matmul(root, pull), root), root

    def update(noise: Tensor, weight: Tensor) -> State:
        coef, root = posterior(noise, weight)
        determined = noise * xp.sum(xp.inner(square[:, :width], root) ** 2)
        misfit = xp.sum((square[:, width] - xp.matmul(square[:, :width], coef)) ** 2)
        return (rows - determined) / misfit, determined / xp.sum(coef * coef)

    noise, weight = xp.repeat(updates, update, (1 / xp.mean(y * y), xp.ones_like(y_mean)))
    coef, root = posterior(noise, weight)
    return {
        "coef": coef,
        "intercept": y_mean - xp.matmul(x_mean, coef),
        "covariance": xp.gram(root, root),
        "noise_precision": noise,
        "weight_precision": weight,
        "mean": xp.matmul(queries - x_mean, coef) + y_mean,
        "deviation": xp.sqrt(xp.sum(xp.inner(queries - x_mean, root) ** 2, axis=1) + 1 / noise),
    }


def gaussian_process(
    xp: Any,
    x: Tensor,
    y: Tensor,
    queries: Tensor,
    *,
    kernel: str,
    length_scale: float,
    amplitude: float,
    noise_variance: float,
) -> Tree:
    def covariance(a: Tensor, b: Tensor) -> Tensor:
        r = exact(xp, a, b) * ((math.sqrt(0.5) if kernel == "rbf" else math.sqrt(3)) / length_scale)
        return amplitude * (xp.exp(-r * r) if kernel == "rbf" else (1 + r) * xp.exp(-r))

    factor = xp.cholesky(covariance(x, x) + noise_variance * identity(xp, x.shape[0], x))
    solved = xp.solve_lower(factor, xp.concat([y[:, None], covariance(x, queries)], axis=1))
    white, links = solved[:, 0], solved[:, 1:]
    return {
        "mean": xp.matmul(white, links),
        "variance": amplitude - xp.sum(links * links, axis=0),
        "log_likelihood": -xp.sum(white * white / 2 + xp.log(xp.diagonal(factor)))
        - x.shape[0] * math.log(math.tau) / 2,
    }


def variational_inference(
    xp: Any,
    x: Tensor,
    y: Tensor,
    noise: Tensor,
    *,
    likelihood: str,
    prior_precision: float,
    learning_rate: float,
    mean_field: bool,
) -> Tree:
    places, rate = xp.indices(x.shape[1], x), learning_rate / x.shape[0]
    free = xp.astype(places[:, None] == places if mean_field else places[:, None] >= places, x.dtype)

    def step(mean: Tensor, factor: Tensor, draws: Tensor) -> Scanned:
        joint, slopes = _joint(xp, mean + xp.inner(draws, factor), x, y, likelihood, prior_precision)
        entropy = xp.sum(xp.log(xp.abs(xp.diagonal(factor)))) + xp.sum(draws * draws) / (2 * draws.shape[0])
        slopes = xp.matrix_transpose(slopes) + xp.solve_lower(factor, xp.matrix_transpose(draws), transposed=True)
        moved = mean + rate * xp.mean(slopes, axis=1), factor + (rate / draws.shape[0]) * free * (slopes @ draws)
        return moved, (xp.mean(joint) + entropy,)

    first = xp.zeros_like(x[0]), identity(xp, x.shape[1], x) * x.shape[0] ** -0.5
    (mean, factor), (elbo,) = xp.scan(step, first, (noise,))
    return {"mean": mean, "factor": factor, "elbo": elbo}


def mcmc(
    xp: Any,
    x: Tensor,
    y: Tensor,
    start: Tensor,
    proposals: Tensor,
    uniforms: Tensor,
    *,
    likelihood: str,
    prior_precision: float,
    step: float,
    langevin: bool,
) -> Tree:
    def described(weights: Tensor) -> State:
        """The log density, and where proposals from there are centred."""
        joint, slopes = _joint(xp, weights, x, y, likelihood, prior_precision, langevin)
        return joint, step * step / 2 * slopes if langevin else xp.zeros_like(weights)

    def move(weights: Tensor, joint: Tensor, drift: Tensor, jump: Tensor, bar: Tensor) -> Scanned:
        offered = weights + drift + jump
        new_joint, new_drift = described(offered)
        ratio = new_joint - joint
        if langevin:
            ratio = ratio - xp.sum((drift + new_drift) * (drift + new_drift + 2 * jump), axis=1) / (2 * step * step)
        taken = (bar < ratio)[:, None]
        weights = xp.where(taken, offered, weights)
        return (weights, xp.where(bar < ratio, new_joint, joint), xp.where(taken, new_drift, drift)), (weights, ratio)

    _, (samples, ratios) = xp.scan(move, (start, *described(start)), (step * proposals, xp.log(uniforms)))
    return {"samples": samples, "log_ratio": ratios}


def _joint(
    xp: Any, weights: Tensor, x: Tensor, y: Tensor, likelihood: str, precision: float, sloped: bool = True
) -> State:
    scores = xp.inner(weights, x)
    if likelihood == "gaussian":
        misses = y - scores
        costs = misses * misses / 2
    else:
        misses = y - xp.sigmoid(scores) if sloped else None
        costs = xp.maximum(scores, 0) - y * scores + xp.log(1 + xp.exp(-xp.abs(scores)))
    joint = -xp.sum(costs, axis=1) - precision / 2 * xp.sum(weights * weights, axis=1)
    return joint, misses @ x - precision * weights if sloped else None
