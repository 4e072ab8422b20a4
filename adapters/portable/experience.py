"""Tables of values, learnt from many environments at once. Tables are flat, so that a lookup is one gather."""

from collections.abc import Callable
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Scanned, State
from refbench.adapters.trees import Tree


def td_learning(
    xp: Any,
    transitions: Tensor,
    rewards: Tensor,
    start: Tensor,
    uniforms: Tensor,
    *,
    discount: float,
    trace_decay: float,
    learning_rate: float,
    decay: float,
) -> Tensor:
    size, world = transitions.shape[0], _world(xp, transitions, rewards)

    def step(values: Tensor, states: Tensor, traces: Tensor, draws: Tensor, rate: Tensor) -> Scanned:
        following, reward = world(states, draws)
        errors = rate * (reward + discount * xp.take_rows(values, following) - xp.take_rows(values, states))
        if not trace_decay:
            return (values + xp.segment_sum(errors, states, size), following, traces), ()
        traces = discount * trace_decay * traces + xp.one_hot(states, size, values.dtype)
        return (values + xp.matmul(errors, traces), following, traces), ()

    first = xp.zeros((size,), rewards), start, xp.zeros((start.shape[0], size if trace_decay else 1), rewards)
    return xp.scan(step, first, (uniforms, _rates(xp, uniforms, learning_rate / start.shape[0], decay)))[0][0]


def q_learning(
    xp: Any,
    transitions: Tensor,
    rewards: Tensor,
    q_values: Tensor,
    start: Tensor,
    uniforms: Tensor,
    coins: Tensor,
    guesses: Tensor,
    *,
    discount: float,
    epsilon: float,
    learning_rate: float,
    decay: float,
) -> Tree:
    world = _world(xp, transitions, rewards)

    def step(table: Tensor, states: Tensor, draws: Tensor, explores: Tensor, guess: Tensor, rate: Tensor) -> Scanned:
        action, lead = _chosen(xp, table, states, explores, guess)
        tried = states * table.shape[1] + action
        following, reward = world(tried, draws)
        targets = reward + discount * xp.take_rows(xp.max(table, axis=1), following)
        return (_moved(xp, table, tried, targets, xp.ones_like(targets), rate), following), (action, lead)

    given = uniforms, coins < epsilon, guesses, _rates(xp, uniforms, learning_rate, decay)
    (q_values, _), (actions, leads) = xp.scan(step, (q_values, start), given)
    return {"q_values": q_values, "actions": actions, "leads": leads}


def hierarchical_q_learning(
    xp: Any,
    transitions: Tensor,
    rewards: Tensor,
    policies: Tensor,
    mask: Tensor,
    q_values: Tensor,
    start: Tensor,
    uniforms: Tensor,
    coins: Tensor,
    guesses: Tensor,
    *,
    discount: float,
    epsilon: float,
    learning_rate: float,
    decay: float,
) -> Tree:
    world, (size, count) = _world(xp, transitions, rewards), q_values.shape
    actions, ends = xp.reshape(policies, (-1,)), xp.reshape(mask, (-1,))

    def step(
        table: Tensor, states: Tensor, tried: Tensor, free: Tensor, earned: Tensor, weight: Tensor, *given: Tensor
    ) -> Scanned:
        draws, explores, guess, rate = given
        wanted, lead = _chosen(xp, table, states, explores, guess)
        tried = xp.where(free, states * count + wanted, tried)
        option = tried % count
        following, reward = world(states * transitions.shape[1] + xp.take_rows(actions, option * size + states), draws)
        earned, weight = xp.where(free, reward, earned + weight * reward), discount * xp.where(free, 1, weight)
        free = xp.take_rows(ends, option * size + following)
        targets = earned + weight * xp.take_rows(xp.max(table, axis=1), following)
        table = _moved(xp, table, tried, targets, xp.astype(free, table.dtype), rate)
        return (table, following, tried, free, earned, weight), (option, lead)

    first = q_values, start, start, start >= 0, xp.zeros_like(coins[0]), xp.zeros_like(coins[0])
    given = uniforms, coins < epsilon, guesses, _rates(xp, uniforms, learning_rate, decay)
    last, (options, leads) = xp.scan(step, first, given)
    return {"q_values": last[0], "options": options, "leads": leads}


def _world(xp: Any, transitions: Tensor, rewards: Tensor) -> Callable[[Tensor, Tensor], State]:
    """Takes rows of the flattened transitions and draws to the next states and the rewards."""
    size = transitions.shape[-1]
    bounds, payments = xp.cumsum(xp.reshape(transitions, (-1, size)), 1)[:, :-1], xp.reshape(rewards, (-1,))

    def move(rows: Tensor, draws: Tensor) -> State:
        following = xp.sum(xp.astype(xp.take_rows(bounds, rows) <= draws[:, None], xp.index), axis=1)
        return following, xp.take_rows(payments, rows * size + following)

    return move


def _rates(xp: Any, uniforms: Tensor, rate: float, decay: float) -> Tensor:
    return rate / (1 + decay * xp.arange_like(uniforms.shape[0], uniforms))


def _chosen(xp: Any, table: Tensor, states: Tensor, explores: Tensor, guess: Tensor) -> State:
    """Ranked for each state, which is less work than for each environment. TensorFlow's argmax may take any tie."""
    places, top = xp.indices(table.shape[1], table), xp.max(table, axis=1, keepdims=True)
    best = xp.min(xp.where(table == top, places, table.shape[1]), axis=1)
    second = xp.max(xp.where(places == best[:, None], xp.min(table, axis=1, keepdims=True), table), axis=1)
    return xp.where(explores, guess, xp.take_rows(best, states)), xp.take_rows(top[:, 0] - second, states)


def _moved(xp: Any, table: Tensor, tried: Tensor, targets: Tensor, counted: Tensor, rate: Tensor) -> Tensor:
    flat = xp.reshape(table, (-1,))
    sums = xp.segment_sum(
        xp.stack([counted * (targets - xp.take_rows(flat, tried)), counted], axis=1), tried, flat.shape[0]
    )
    return xp.reshape(flat + rate * sums[:, 0] / xp.maximum(sums[:, 1], 1), table.shape)
