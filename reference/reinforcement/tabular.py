"""Learning a table of values from experience. All environments start in `start`, and share the table."""

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import require_not_negative
from refbench.reference.probabilistic.chances import outcomes, require_distributions, require_shares
from refbench.reference.shapes import require_ids


def td_learning(
    transitions: Array,
    rewards: Array,
    start: Array,
    uniforms: Array,
    *,
    discount: float = 0.9,
    trace_decay: float = 0.0,
    learning_rate: float = 0.5,
    decay: float = 0.0,
) -> Array:
    """TD(λ) from zero on a Markov chain, which goes from s to s' by uniforms[t] and earns rewards[s, s'].

    Step t adds learning_rate / (1 + decay·t) times the environments' mean of error·trace, for accumulating traces and
    error = reward + discount·V(s') - V(s). λ is `trace_decay`. Returns the states' values.
    """
    _require(transitions, start, uniforms, discount, learning_rate, decay)
    require_shares(trace_decay=trace_decay)
    values, states = np.zeros_like(rewards[0]), start
    traces = np.zeros((len(start), len(values)), values.dtype)
    for step, uniform in enumerate(uniforms):
        following = outcomes(transitions[states], uniform)
        errors = rewards[states, following] + discount * values[following] - values[states]
        traces *= discount * trace_decay
        traces[np.arange(len(states)), states] += 1
        values, states = values + learning_rate / (1 + decay * step) * (errors @ traces) / len(states), following
    return values


def q_learning(
    transitions: Array,
    rewards: Array,
    q_values: Array,
    start: Array,
    uniforms: Array,
    coins: Array,
    guesses: Array,
    *,
    discount: float = 0.9,
    epsilon: float = 0.25,
    learning_rate: float = 0.5,
    decay: float = 0.0,
) -> Named:
    """Step t takes the action guesses[t] where coins[t] < epsilon, and else the best. The world moves by uniforms[t].

    Each Q(s, a) that was tried moves by learning_rate / (1 + decay·t) towards the mean of its targets,
    rewards[s, a, s'] + discount·max Q(s'). Returns the last `q_values`, and every step's `actions` and `leads`: by how
    much the best action was ahead.
    """
    primitive = np.broadcast_to(np.arange(q_values.shape[1])[:, None], q_values.T.shape)
    learnt = hierarchical_q_learning(
        *(transitions, rewards, primitive, np.ones(primitive.shape, bool), q_values, start, uniforms, coins, guesses),
        discount=discount,
        epsilon=epsilon,
        learning_rate=learning_rate,
        decay=decay,
    )
    return {"q_values": learnt["q_values"], "actions": learnt["options"], "leads": learnt["leads"]}


def hierarchical_q_learning(
    transitions: Array,
    rewards: Array,
    policies: Array,
    mask: Array,
    q_values: Array,
    start: Array,
    uniforms: Array,
    coins: Array,
    guesses: Array,
    *,
    discount: float = 0.9,
    epsilon: float = 0.25,
    learning_rate: float = 0.5,
    decay: float = 0.0,
) -> Named:
    """Q-learning over options, as in a semi-Markov process. Option o takes the action policies[o, s], and ends on
    reaching a state where mask[o, s] is True. The next is guesses[t] where coins[t] < epsilon, and else the best.

    When one ends after k steps, Q(its first state, o) moves by learning_rate / (1 + decay·t) towards its discounted
    rewards + discountᵏ·max Q(s'). Returns the last `q_values`, and every step's `options` and the best one's `leads`.
    """
    _require(transitions, start, uniforms, discount, learning_rate, decay)
    require_shares(coins=coins, epsilon=epsilon)
    require_ids("guesses", guesses, q_values.shape[1])
    require_ids("policies", policies, transitions.shape[1])
    states, origins, options, free = start, start, np.zeros_like(start), np.ones(len(start), bool)
    earned, weight = np.zeros(len(start), rewards.dtype), np.ones(len(start), rewards.dtype)
    chosen, leads = [], []
    for step, (uniform, coin, guess) in enumerate(zip(uniforms, coins, guesses, strict=True)):
        ranked = np.sort(q_values[states])
        leads.append(ranked[:, -1] - ranked[:, -2:][:, 0])
        chosen.append(options := np.where(free, np.where(coin < epsilon, guess, q_values[states].argmax(1)), options))
        origins, earned, weight = np.where(free, states, origins), np.where(free, 0, earned), np.where(free, 1, weight)

        actions = policies[options, states]
        following = outcomes(transitions[states, actions], uniform)
        earned, weight = earned + weight * rewards[states, actions, following], weight * discount
        states, free = following, mask[options, following]

        errors = earned + weight * q_values[states].max(1) - q_values[origins, options]
        totals, visits = np.zeros_like(q_values), np.zeros_like(q_values)
        np.add.at(totals, (origins[free], options[free]), errors[free])
        np.add.at(visits, (origins[free], options[free]), 1)
        q_values = q_values + learning_rate / (1 + decay * step) * totals / np.maximum(visits, 1)
    return {"q_values": q_values, "options": np.stack(chosen), "leads": np.stack(leads)}


def _require(transitions: Array, start: Array, uniforms: Array, discount: float, rate: float, decay: float) -> None:
    require_distributions(transitions=transitions)
    require_ids("start", start, len(transitions))
    require_shares(uniforms=uniforms, discount=discount)
    require_not_negative(learning_rate=rate, decay=decay)
