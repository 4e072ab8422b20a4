"""Optimizers as pure transitions: (weight, gradient, state, step) to (new weight, new state).

The state starts empty and `step` counts from 1.
"""

import math

import numpy as np

from refbench.reference.arrays import Array, Named


def sgd(
    weight: Array,
    gradient: Array,
    state: Named,
    step: int,
    *,
    learning_rate: float = 0.01,
    momentum: float = 0.0,
    nesterov: bool = False,
    rate_in_velocity: bool = False,
) -> tuple[Array, Named]:
    """velocity = momentum·velocity + gradient; weight -= learning_rate·velocity.

    Nesterov's form steps along gradient + momentum·velocity. With `rate_in_velocity` the velocity sums
    -learning_rate·gradient, which takes the same path until the rate changes.
    """
    if not momentum:
        return weight - learning_rate * gradient, {}
    push, scale = (-learning_rate * gradient, 1.0) if rate_in_velocity else (gradient, -learning_rate)
    velocity = momentum * state.get("velocity", 0) + push
    return weight + scale * (push + momentum * velocity if nesterov else velocity), {"velocity": velocity}


def adagrad(
    weight: Array,
    gradient: Array,
    state: Named,
    step: int,
    *,
    learning_rate: float = 0.01,
    initial_sum: float = 0.0,
    eps: float = 1e-10,
    eps_in_root: bool = False,
) -> tuple[Array, Named]:
    """weight -= learning_rate · g / (sqrt(s) + eps), for the sum s of every g² so far; or with sqrt(s + eps)."""
    total = state.get("sum_of_squares", initial_sum) + np.square(gradient)
    return weight - learning_rate * gradient / _root(total, eps, eps_in_root), {"sum_of_squares": total}


def rmsprop(
    weight: Array,
    gradient: Array,
    state: Named,
    step: int,
    *,
    learning_rate: float = 0.001,
    decay: float = 0.9,
    eps: float = 1e-8,
    eps_in_root: bool = False,
    centred: bool = False,
) -> tuple[Array, Named]:
    """weight -= learning_rate · g / (sqrt(v) + eps), for a running mean v of g²; or with sqrt(v + eps).

    The `centred` form subtracts from v the square of the running mean of g.
    """
    state = _moments(gradient, state, decay, decay)
    first = state["first_moment"] if centred else state.pop("first_moment") * 0
    return weight - learning_rate * gradient / _root(state["second_moment"] - first * first, eps, eps_in_root), state


def adam(
    weight: Array,
    gradient: Array,
    state: Named,
    step: int,
    *,
    learning_rate: float = 0.001,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    eps_before_correction: bool = False,
) -> tuple[Array, Named]:
    """weight -= learning_rate · m / (sqrt(v) + eps), for bias-corrected running means m of g and v of g².

    With `eps_before_correction`, eps is added to the root of the uncorrected v, so it weighs more in early steps.
    """
    state = _moments(gradient, state, beta1, beta2)
    root, root_correction = np.sqrt(state["second_moment"]), np.sqrt(_correction(beta2, step, weight))
    size = (root + eps) / root_correction if eps_before_correction else root / root_correction + eps
    return weight - learning_rate / _correction(beta1, step, weight) * state["first_moment"] / size, state


def adamw(
    weight: Array,
    gradient: Array,
    state: Named,
    step: int,
    *,
    learning_rate: float = 0.001,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    eps_before_correction: bool = False,
    weight_decay: float = 0.01,
) -> tuple[Array, Named]:
    """weight -= learning_rate · weight_decay · weight, then Adam's step. The decay never enters the moments."""
    decayed = weight - learning_rate * weight_decay * weight
    options = {"learning_rate": learning_rate, "beta1": beta1, "beta2": beta2, "eps": eps}
    return adam(decayed, gradient, state, step, **options, eps_before_correction=eps_before_correction)


def adamax(
    weight: Array,
    gradient: Array,
    state: Named,
    step: int,
    *,
    learning_rate: float = 0.002,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    eps_in_divisor: bool = False,
) -> tuple[Array, Named]:
    """weight -= learning_rate · m / u, for Adam's m and the fading peak u = max(beta2·u, |g| + eps).

    With `eps_in_divisor`, eps stays out of u and the divisor is u + eps. The paper has no eps.
    """
    inside, outside = (0, eps) if eps_in_divisor else (eps, 0)
    first = beta1 * state.get("first_moment", 0) + (1 - beta1) * gradient
    peak = np.maximum(beta2 * state.get("peak", 0), np.abs(gradient) + inside)
    moved = weight - learning_rate / _correction(beta1, step, weight) * first / (peak + outside)
    return moved, {"first_moment": first, "peak": peak}


def nadam(
    weight: Array,
    gradient: Array,
    state: Named,
    step: int,
    *,
    learning_rate: float = 0.002,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    momentum_decay: float = 0.004,
) -> tuple[Array, Named]:
    """Adam with Nesterov's look ahead: m becomes μ[t+1]·m / (1 - μ[1]···μ[t+1]) + (1 - μ[t])·g / (1 - μ[1]···μ[t]).

    The momentum warms up as μ[t] = beta1·(1 - 0.96^(t·momentum_decay) / 2). An infinite decay makes it constant.
    """
    state = _moments(gradient, state, beta1, beta2)
    momenta = [beta1 * (1 - 0.96 ** (t * momentum_decay) / 2) for t in range(1, step + 2)]
    ahead = momenta[-1] / (1 - math.prod(momenta)) * state["first_moment"]
    now = (1 - momenta[-2]) / (1 - math.prod(momenta[:-1])) * gradient
    size = np.sqrt(state["second_moment"] / _correction(beta2, step, weight)) + eps
    return weight - learning_rate * (ahead + now) / size, state


def _moments(gradient: Array, state: Named, beta1: float, beta2: float) -> Named:
    """Running means of the gradient and of its square, from zero."""
    return {
        "first_moment": beta1 * state.get("first_moment", 0) + (1 - beta1) * gradient,
        "second_moment": beta2 * state.get("second_moment", 0) + (1 - beta2) * np.square(gradient),
    }


def _root(squares: Array, eps: float, eps_in_root: bool) -> Array:
    return np.sqrt(squares + eps) if eps_in_root else np.sqrt(squares) + eps


def _correction(beta: float, step: int, like: Array) -> Array:
    """1 - beta^step, in the working precision like everything else: its cancellation is part of the method's noise."""
    return 1 - like.dtype.type(beta) ** step
