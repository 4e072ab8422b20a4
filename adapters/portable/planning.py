"""Planning in a known world, and the world of the cart and pole."""

import math
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Scanned, State
from refbench.adapters.trees import Tree


def cartpole(xp: Any, start: Tensor, actions: Tensor) -> Tree:
    """The two equations of motion are solved together, for a cart of 1 kg and a pole of 0.1 kg and 1 m."""

    def ended(states: Tensor) -> Tensor:
        return (xp.abs(states[..., 0]) > 2.4) | (xp.abs(states[..., 2]) > math.pi / 15)

    def step(state: Tensor, force: Tensor) -> Scanned:
        sine, cosine, spin = xp.sin(state[:, 2]), xp.cos(state[:, 2]), state[:, 3]
        drive, gravity = force + 0.05 * spin * spin * sine, 9.8 * sine
        determinant = 2.2 / 3 - 0.05 * cosine * cosine
        cart, pole = (
            (2 / 3 * drive - 0.05 * cosine * gravity) / determinant,
            (1.1 * gravity - cosine * drive) / determinant,
        )
        state = xp.where(ended(state)[:, None], state, state + 0.02 * xp.stack([state[:, 1], cart, spin, pole], axis=1))
        return (state,), (state,)

    forces = xp.astype(actions, start.dtype) * 20 - 10
    states = (step(start, forces) if len(actions.shape) == 1 else xp.scan(step, (start,), (forces,)))[1][0]
    return {"states": states, "ended": ended(states)}


def value_iteration(
    xp: Any, transitions: Tensor, rewards: Tensor, *, mask: Tensor | None, discount: float, sweeps: int
) -> Tree:
    expected = xp.sum(transitions * rewards, axis=2)
    expected = expected if mask is None else xp.where(mask, expected, -math.inf)
    moves = xp.reshape(transitions, (-1, transitions.shape[2]))

    def sweep(q_values: Tensor) -> State:
        return (expected + xp.reshape(xp.matmul(moves, discount * xp.max(q_values, axis=1)), expected.shape),)

    (q_values,) = xp.repeat(sweeps, sweep, (xp.zeros_like(expected),))
    return {"q_values": q_values, "values": xp.max(q_values, axis=1)}


def pomdp(
    xp: Any,
    transitions: Tensor,
    emissions: Tensor,
    rewards: Tensor,
    beliefs: Tensor,
    actions: Tensor,
    observations: Tensor,
    *,
    discount: float,
    sweeps: int,
) -> Tree:
    """Plans are chosen at the beliefs that follow, which are worked out once."""
    moves, signs = xp.permute(transitions, (1, 0, 2)), xp.matrix_transpose(emissions)
    (choices, symbols, states), points = signs.shape, beliefs.shape[0]

    def follow(belief: Tensor, move: Tensor, fit: Tensor) -> Scanned:
        belief = xp.matmul(belief, move) * fit
        return (belief / xp.sum(belief),), (belief / xp.sum(belief),)

    fits = xp.take_rows(xp.reshape(signs, (-1, states)), actions * symbols + observations)
    _, (filtered,) = xp.scan(follow, (beliefs[0],), (xp.take_rows(moves, actions), fits))
    following = xp.reshape((beliefs[None] @ moves)[:, None] * signs[:, :, None], (-1, states))

    def sweep(plans: Tensor, q_values: Tensor) -> State:
        kept = xp.reshape(
            xp.take_rows(plans, xp.argmax(xp.inner(following, plans), axis=1)), (choices, symbols, points, states)
        )
        offers = xp.matrix_transpose(rewards)[:, None] + discount * xp.inner(
            xp.sum(kept * signs[:, :, None], axis=1), moves
        )
        q_values = xp.matrix_transpose(xp.sum(offers * beliefs, axis=2))
        best = xp.argmax(q_values, axis=1) * points + xp.indices(points, beliefs)
        return xp.take_rows(xp.reshape(offers, (-1, states)), best), q_values

    _, q_values = xp.repeat(sweeps, sweep, (xp.zeros_like(beliefs), xp.zeros((points, choices), beliefs)))
    return {"filtered": filtered, "q_values": q_values}
