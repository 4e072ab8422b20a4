"""Networks that learn to balance the pole. They play inside their step, so the environments stay on the device."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.layers import affine, frozen, layered
from refbench.reference.models.network import Network

LONGEST = 200
"""Steps, after which DQN's episodes are cut off."""
_SENSES = [0.5, 1.0, 10.0, 1.0]
"""Brings the state's parts to like sizes."""


def policy_gradient(ops: Any, weights: Named, x: Array, *, play: bool = False) -> Array:
    """The log-odds of pushing right in the states x. With `play`, x is as in training, and each episode's length is
    returned.
    """
    if play:
        return ops.sum(_play(ops, partial(_odds, ops, weights), x["start"], x["draws"])["played"], axis=0)
    return _odds(ops, weights, x)


def _reinforce_loss(ops: Any, weights: Named, x: Named, *, discount: float = 0.97) -> Array:
    """An episode is played from each x["start"], pushing right where the log-odds exceed x["draws"] (episodes, steps),
    which are logistic. Each step that does not end it earns 1. The loss is the mean of -log π(action)·advantage,
    where the advantage is the discounted return, standardized over all steps played.
    """
    if not 0 < discount <= 1:
        raise ValueError(f"discount must be above 0 and at most 1, not {discount!r}")
    states, right, played, rewards = _play(
        ops, partial(_odds, ops, frozen(ops, weights)), x["start"], x["draws"]
    ).values()
    times = ops.indices(rewards.shape[0], rewards)
    ahead = ops.astype(times - times[:, None], rewards.dtype)
    returns = ops.matmul(ops.exp(ops.abs(ahead) * math.log(discount)) * ops.astype(ahead >= 0, ahead.dtype), rewards)
    share = played / ops.sum(played)
    gaps = returns - ops.sum(returns * share)
    gaps = gaps - ops.sum(gaps * share)  # again, since any error of the mean would pass straight into the loss
    advantages = gaps * (ops.sum(gaps * gaps * share) + 1e-6) ** -0.5
    return ops.sum(ops.softplus(_odds(ops, weights, states) * (1 - 2 * right)) * (advantages * share))


def _odds(ops: Any, weights: Named, states: Array) -> Array:
    return layered(ops, weights, "dense", states * ops.constant(_SENSES, states))[..., 0]


def dqn(ops: Any, weights: Named, x: Array, *, play: bool = False) -> Array:
    """The values of pushing left and right in the states x. With `play`, how long a greedy episode from each lasts.

    With a `value` layer the network is dueling: that value, plus the actions' advantages less their mean.
    """
    if play:
        bars = ops.zeros((x.shape[0], LONGEST), x)
        return ops.sum(_play(ops, lambda states: _preference(dqn(ops, weights, states)), x, bars)["played"], axis=0)
    features = ops.swish(layered(ops, weights, "dense", x * ops.constant(_SENSES, x)))
    q = affine(ops, weights, "actions", features)
    return (
        affine(ops, weights, "value", features) + q - ops.mean(q, axis=-1)[..., None]
        if "value_weight" in weights
        else q
    )


def _q_loss(
    ops: Any,
    weights: Named,
    x: Named,
    *,
    noise: Array,
    state: Named,
    discount: float = 0.99,
    double: bool = False,
    prioritized: bool = False,
) -> tuple[Array, Named]:
    """Each environment takes a step, x["guess"] where x["explore"], and begins again at x["start"] once it ends.
    The steps enter the front of the replay memory. x["replay"] (environments, draws) says which rows are learnt from.

    The loss is Huber's, towards reward + discount·max Q(next), where a step earns 1 - discount unless the pole falls.
    That Q is the target network's, which copies the weights when `noise` is True. With `double`, the weights choose
    its action. With `prioritized`, x["replay"] holds uniforms, rows are drawn by the root of their last error, and
    their losses are weighed by the inverse root of that. `state` holds the environments, the memory and the target.
    """
    fixed, like = frozen(ops, weights), state["playing"]
    copied = ops.astype(noise, like.dtype)
    target = {name: weight * copied + state[f"target_{name}"] * (1 - copied) for name, weight in fixed.items()}
    state = _experience(ops, fixed, x, state) | {f"target_{name}": weight for name, weight in target.items()}

    rows = ops.picks(state["priority"], x["replay"]) if prioritized else _index(ops, x["replay"], like)
    before, right, after, going = (ops.take_rows(state[name], rows) for name in ("before", "right", "after", "going"))
    outlook = dqn(ops, target, after)
    best = ops.positive(_preference(dqn(ops, fixed, after))) if double else _preference(outlook) > 0
    aims = going * (1 - discount + discount * ops.where(best, outlook[..., 1], outlook[..., 0]))
    q = dqn(ops, weights, before)
    taken = q[..., 0] * (1 - right) + q[..., 1] * right
    if not prioritized:
        return ops.huber(taken, aims), state

    rows, errors = ops.reshape(rows, (-1,)), ops.reshape(taken - aims, (-1,))
    sizes, capacity = ops.abs(ops.stop_gradient(errors)), state["priority"].shape[0]
    corrections = ops.take_rows(state["priority"], rows) ** -0.5
    draws = ops.segment_sum(0 * sizes + 1, rows, capacity)
    renewed = ops.segment_sum((sizes + 0.01) ** 0.5, rows, capacity) / ops.where(draws > 0, draws, draws + 1)
    slopes = ops.stop_gradient(errors) / ops.where(sizes > 1, sizes, 0 * sizes + 1)
    losses = errors * slopes - slopes * slopes / 2  # Huber's, row by row
    loss = ops.sum(losses * corrections) / ops.sum(corrections)
    return loss, state | {"priority": ops.where(draws > 0, renewed, state["priority"])}


def _experience(ops: Any, weights: Named, x: Named, state: Named) -> Named:
    """The environments and the memory, one step on. New rows get the priority 1, which few errors reach."""
    playing = state["playing"]
    right = ops.where(x["explore"], x["guess"], ops.positive(_preference(dqn(ops, weights, playing))))
    moved, age = ops.cartpole(playing, _index(ops, right, playing)), state["age"] + 1
    over = moved["ended"] | (age > LONGEST - 0.5)
    new = {
        "before": playing,
        "right": ops.astype(right, age.dtype),
        "after": moved["states"],
        "going": ops.astype(~moved["ended"], age.dtype),
        "priority": 0 * age + 1,
    }
    memory = {
        name: ops.concat([rows, state[name][: -age.shape[0]]], axis=0) for name, rows in new.items() if name in state
    }
    return memory | {
        "playing": ops.where(over[:, None], x["start"], moved["states"]),
        "age": ops.where(over, 0 * age, age),
    }


def _preference(q: Array) -> Array:
    return q[..., 1] - q[..., 0]


def _index(ops: Any, x: Array, like: Array) -> Array:
    return ops.astype(x, ops.indices(1, like).dtype)


def _play(ops: Any, preference: Callable[[Array], Array], start: Array, bars: Array) -> Named:
    """Pushes right where the preference exceeds that step's bar. As in gymnasium, the step that ends an episode counts
    as `played`. Everything returned is (steps, episodes, ...).
    """

    def act(states: Array, playing: Array, bar: Array) -> Any:
        right = ops.positive(preference(states) - bar)
        moved = ops.cartpole(states, _index(ops, right, states))
        going = ops.astype(~moved["ended"], states.dtype)
        return (moved["states"], going), (states, ops.astype(right, states.dtype), playing, going)

    _, (states, right, played, rewards) = ops.scan(act, (start, 0 * start[:, 0] + 1), (ops.permute(bars, (1, 0)),))
    return {"states": states, "right": right, "played": played, "rewards": rewards}


POLICY_GRADIENT, DQN = Network(policy_gradient, _reinforce_loss), Network(dqn, _q_loss)
