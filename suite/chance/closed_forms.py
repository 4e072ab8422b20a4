"""Exact answers, by other methods than the tasks' own, against which long random runs are scored."""

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array


def posterior_gap(inputs: Tree, mean: Array, covariance: Array) -> float:
    """The KL divergence of a Gaussian from the conjugate posterior, for unit noise and a unit prior."""
    x, y = inputs["x"], inputs["y"]
    precision = x.T @ x + np.eye(x.shape[1])
    miss, ratio = mean - np.linalg.solve(precision, x.T @ y), precision @ covariance
    return float(abs(np.trace(ratio) - len(mean) + miss @ precision @ miss - np.linalg.slogdet(ratio)[1]) / 2)


def kalman_filter(inputs: Tree, process: float, deviation: float) -> tuple[Array, Array]:
    """The means and variances, from a standard normal start, with noise of the deviation `process`."""
    transition, emission = inputs["transition"], inputs["emission"]
    mean, covariance, history = np.zeros(len(transition)), np.eye(len(transition)), []
    for observation in inputs["observations"]:
        mean, covariance = transition @ mean, transition @ covariance @ transition.T + process**2 * np.eye(len(mean))
        spread = emission @ covariance @ emission.T + deviation**2 * np.eye(len(emission))
        gain = np.linalg.solve(spread, emission @ covariance).T
        mean, covariance = mean + gain @ (observation - emission @ mean), covariance - gain @ emission @ covariance
        history.append((mean, covariance.diagonal()))
    means, variances = np.stack(history, axis=1)
    return means, variances


def chain_values(transitions: Array, rewards: Array, discount: float) -> Array:
    return np.linalg.solve(np.eye(len(transitions)) - discount * transitions, np.vecdot(transitions, rewards))


def option_values(inputs: Tree, discount: float) -> Array:
    """The best Q-values, by policy iteration on each option's exact model. Without options, each action is one."""
    transitions, rewards = inputs["transitions"], inputs["rewards"]
    states, actions = np.arange(len(transitions)), np.arange(transitions.shape[1])
    policies = inputs.get("policies", actions[:, None] + 0 * states)
    ends = inputs.get("mask", np.ones(policies.shape, bool))[:, None]
    moves = transitions[states, policies]  # (options, states, states)
    lasting = np.linalg.inv(np.eye(len(states)) - discount * moves * ~ends)
    earned = (lasting @ np.vecdot(moves, rewards[states, policies])[..., None])[..., 0]
    arrivals, choice = lasting @ (discount * moves * ends), 0 * states
    for _ in range(100):
        q_values = earned + arrivals @ np.linalg.solve(
            np.eye(len(states)) - arrivals[choice, states], earned[choice, states]
        )
        choice = q_values.argmax(0)
    return q_values.T


def value_gap(learnt: Array, exact: Array) -> float:
    """The largest error, as a share of the values' range. Their common level would flatter it."""
    return float(np.abs(learnt - exact).max() / np.ptp(exact))
