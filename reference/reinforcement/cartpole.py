"""The cart and pole of Barto, Sutton and Anderson, with the constants of gymnasium's CartPole-v1."""

import math

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.shapes import require_ids

GRAVITY, CART_MASS, POLE_MASS, HALF_LENGTH, FORCE, SECONDS = 9.8, 1.0, 0.1, 0.5, 10.0, 0.02
FARTHEST, STEEPEST = 2.4, math.radians(12)


def cartpole(start: Array, actions: Array) -> Named:
    """Euler steps of (position, velocity, angle, angular velocity), in rows, pushed left by 0 and right by 1.

    `actions` is (steps, environments), or one step's. Returns the `states` after each step, and whether the episode
    has `ended`, beyond 2.4 m or 12 degrees. After that a state stays as it is.
    """
    require_ids("actions", actions, 2)
    if start.ndim != 2 or start.shape[1] != 4 or actions.shape[-1:] != start.shape[:1] or actions.ndim > 2:
        raise ValueError(
            f"start {start.shape} must be (environments, 4), and actions {actions.shape} end in environments"
        )
    history = [start]
    for action in np.atleast_2d(actions):
        state = history[-1]
        history.append(np.where(overshoot(state)[:, None] > 0, state, state + SECONDS * _rates(state, action)))
    states = np.stack(history[1:]).reshape(*actions.shape, 4)
    return {"states": states, "ended": overshoot(states) > 0}


def overshoot(states: Array) -> Array:
    """How far beyond the nearer limit each state is."""
    return np.maximum(np.abs(states[..., 0]) - FARTHEST, np.abs(states[..., 2]) - STEEPEST)


def _rates(state: Array, action: Array) -> Array:
    _, velocity, angle, spin = state.T
    sine, cosine, mass = np.sin(angle), np.cos(angle), CART_MASS + POLE_MASS
    push = (FORCE * (2 * action.astype(state.dtype) - 1) + POLE_MASS * HALF_LENGTH * spin**2 * sine) / mass
    tipping = (GRAVITY * sine - cosine * push) / (HALF_LENGTH * (4 / 3 - POLE_MASS * cosine**2 / mass))
    return np.stack([velocity, push - POLE_MASS * HALF_LENGTH * tipping * cosine / mass, spin, tipping], axis=1)
