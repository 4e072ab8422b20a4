"""The best that can be done in a world whose rules are known."""

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import require_count
from refbench.reference.probabilistic.chances import require_distributions, require_shares
from refbench.reference.shapes import require_ids


def value_iteration(
    transitions: Array, rewards: Array, *, mask: Array | None = None, discount: float = 0.9, sweeps: int = 50
) -> Named:
    """Q(s, a) ← Σ transitions[s, a, s']·(rewards[s, a, s'] + discount·max Q(s')), in synchronous `sweeps` from zero.

    Returns `q_values`, which are -inf where `mask` (states, actions) forbids the action, and the states' `values`.
    """
    allowed = np.ones(transitions.shape[:2], bool) if mask is None else mask
    if not allowed.any(1).all():
        raise ValueError("mask must allow an action in every state")
    require_distributions(transitions=transitions[allowed])
    require_shares(discount=discount)
    require_count("sweeps", sweeps)
    expected, values = np.where(allowed, np.vecdot(transitions, rewards), -np.inf), np.zeros_like(rewards[:, 0, 0])
    for _ in range(sweeps):
        q_values = expected + discount * (transitions @ values)
        values = q_values.max(1)
    return {"q_values": q_values, "values": values}


def pomdp(
    transitions: Array,
    emissions: Array,
    rewards: Array,
    beliefs: Array,
    actions: Array,
    observations: Array,
    *,
    discount: float = 0.9,
    sweeps: int = 10,
) -> Named:
    """Acting on beliefs, where action a earns rewards[s, a], and shows o with the chance emissions[a, s', o].

    `filtered` follows the first belief through the actions and observations by Bayes's rule. `q_values` at all the
    beliefs come from point-based value iteration, whose `sweeps` start from zero and keep one plan for each belief.
    """
    require_distributions(transitions=transitions, emissions=emissions, beliefs=beliefs)
    require_ids("actions", actions, transitions.shape[1])
    require_ids("observations", observations, emissions.shape[2])
    require_shares(discount=discount)
    require_count("sweeps", sweeps)
    joint = np.einsum("san,ano->aosn", transitions, emissions)  # of the next state and what is seen there
    filtered = [beliefs[0]]
    for action, seen in zip(actions, observations, strict=True):
        if not (weights := filtered[-1] @ joint[action, seen]).any():
            raise ValueError(f"the observations are impossible under this model, from time {len(filtered) - 1}")
        filtered.append(weights / weights.sum())

    plans = np.zeros_like(beliefs)  # each is a value for every state
    for _ in range(sweeps):
        sequels = plans @ joint.mT  # (actions, observations, plans, states)
        best = (beliefs @ sequels.mT).argmax(3, keepdims=True)
        offers = rewards.T[:, None] + discount * np.take_along_axis(sequels, best, 2).sum(1)
        q_values = np.vecdot(offers, beliefs).T
        plans = offers[q_values.argmax(1), np.arange(len(beliefs))]
    return {"filtered": np.stack(filtered[1:]), "q_values": q_values}
