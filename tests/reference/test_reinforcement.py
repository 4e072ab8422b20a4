"""Environments and planners against gymnasium, published figures and exhaustive search, and agents against torch."""

import numpy as np
import pytest

from refbench import expected
from refbench.reference.models.network import row
from refbench.suite.cases import Draw
from refbench.suite.catalogue import find
from refbench.suite.chance.closed_forms import option_values
from refbench.suite.precision import FLOAT64
from refbench.suite.tasks.reinforcement.agents import steps_by_the_lean

SENSES = [0.5, 1, 10, 1]


def inputs_of(task, case, **sizes):
    return find(task).case(case).build(Draw(np.random.default_rng(0), FLOAT64), **sizes)


@pytest.fixture
def pole():
    return pytest.importorskip("gymnasium").make("CartPole-v1").unwrapped


def placed(pole, state):
    pole.reset(seed=0)
    pole.state = np.array(state)
    return pole


@pytest.mark.parametrize("case", ["episodes", "anywhere"])
def test_cartpole_matches_gymnasium_step_for_step(pole, case):
    given = inputs_of("cartpole", case)
    ours = expected("cartpole", given["start"], given["actions"].astype(np.uint8))
    assert 0 < ours["ended"].mean() < 1
    for index, start in enumerate(given["start"]):
        placed(pole, start)
        for step, action in enumerate(given["actions"][:, index]):
            ended = pole.step(action)[2]
            np.testing.assert_allclose(ours["states"][step, index], pole.state, rtol=0, atol=1e-12)
            assert ours["ended"][step, index] == ended
            if ended:
                break


def test_pushing_towards_the_lean_lasts_as_long_as_geron_found(pole):
    starts = []
    for seed in range(500):
        pole.reset(seed=seed)
        starts.append(pole.state)
    steps = steps_by_the_lean(np.array(starts))
    assert (steps.mean(), steps.min(), steps.max()) == pytest.approx((41.698, 24, 63))


def test_the_three_state_process_has_gerons_q_values():
    transitions, rewards = np.zeros((2, 3, 3, 3))
    transitions[0] = [0.7, 0.3, 0], [1, 0, 0], [0.8, 0.2, 0]
    transitions[1, 0], transitions[1, 2], transitions[2, 1] = [0, 1, 0], [0, 0, 1], [0.8, 0.1, 0.1]
    rewards[0, 0, 0], rewards[1, 2, 2], rewards[2, 1, 0] = 10, -50, 40
    published = [[18.91891892, 17.02702702, 13.62162162], [0, -np.inf, -4.87971488], [-np.inf, 50.13365013, -np.inf]]
    found = expected("value_iteration", transitions, rewards, mask=transitions.any(2))["q_values"]
    np.testing.assert_allclose(found, published, rtol=0, atol=5e-9)


def test_value_iteration_and_policy_iteration_agree():
    given = inputs_of("value_iteration", "world")
    np.testing.assert_allclose(
        expected("value_iteration", **given, sweeps=400)["q_values"], option_values(given, 0.9), atol=1e-12
    )


def test_point_based_values_match_an_exhaustive_search_of_the_tiger_problem():
    """Listening is right 85% of the time. Opening a door earns 10 or costs 100, and starts the problem again."""
    transitions = np.stack([np.eye(2), *np.full((2, 2, 2), 0.5)], axis=1)
    emissions, rewards = (
        np.array([[[0.85, 0.15], [0.15, 0.85]], *np.full((2, 2, 2), 0.5)]),
        np.array([[-1, -100, 10], [-1, 10, -100]]),
    )

    def search(belief, depth):
        values = belief @ rewards.astype(float)
        for action, sign in np.ndindex(3, 2) if depth > 1 else []:
            joint = belief @ transitions[:, action] * emissions[action, :, sign]
            values[action] += 0.95 * joint.sum() * search(joint / joint.sum(), depth - 1).max()
        return values

    left = 1 / (1 + (0.15 / 0.85) ** np.array([0, *range(-5, 0), *range(1, 6)]))  # every belief that can be reached
    beliefs = np.stack([left, 1 - left], axis=1)
    found = expected("pomdp", transitions, emissions, rewards, beliefs, [0, 0, 1], [0, 0, 0], discount=0.95, sweeps=5)
    np.testing.assert_allclose(found["q_values"][0], search(beliefs[0], 5), atol=1e-12)
    np.testing.assert_allclose(found["filtered"][:, 0], [0.85, 0.85**2 / (0.85**2 + 0.15**2), 0.5])


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def learnt(torch, task, case):
    """The first step's inputs and results, and the weights as torch's leaves."""
    given = inputs_of(task, case)
    results = row(expected(task, **given, **find(task).case(case).options), 0)
    return given, results, {name: torch.tensor(weight, requires_grad=True) for name, weight in given["weights"].items()}


def assert_same(loss, leaves, results):
    loss.backward()
    assert loss.item() == pytest.approx(results["loss"], abs=1e-10)
    for name, leaf in leaves.items():
        np.testing.assert_allclose(leaf.grad, results["gradient"][name], rtol=0, atol=1e-10)


def test_the_policy_gradient_is_that_of_episodes_played_in_gymnasium(torch, pole):
    given, results, w = learnt(torch, "policy_gradient", "short_sighted")
    log_chances, returns = [], []
    for start, draws in zip(given["x"]["start"][0], given["x"]["draws"][0], strict=True):
        rewards = []
        placed(pole, start)
        for draw in draws:
            hidden = torch.nn.functional.silu(torch.tensor(pole.state * SENSES) @ w["dense0_weight"] + w["dense0_bias"])
            odds = (hidden @ w["dense1_weight"] + w["dense1_bias"])[0]
            log_chances.append(torch.distributions.Bernoulli(logits=odds).log_prob((odds > draw).double()))
            rewards.append(not pole.step(int(odds > draw))[2])
            if not rewards[-1]:
                break
        returns += [np.polyval(rewards[t:][::-1], 0.7) for t in range(len(rewards))]
    advantages = (returns - np.mean(returns)) / np.sqrt(np.var(returns) + 1e-6)
    assert_same(-(torch.stack(log_chances) * torch.tensor(advantages)).mean(), w, results)


@pytest.mark.parametrize("case", ["small", "double", "dueling", "prioritized"])
def test_a_dqn_step_is_the_textbook_one(torch, pole, case):
    given, results, w = learnt(torch, "dqn", case)
    x, state, discount = row(given["x"], 0), given["state"], find("dqn").case(case).options.get("discount", 0.99)
    target = {name: torch.tensor(state[f"target_{name}"]) for name in w}

    def q(w, states):
        h = torch.tensor(states * SENSES)
        for name in ("dense0", "dense1"):
            h = torch.nn.functional.silu(h @ w[f"{name}_weight"] + w[f"{name}_bias"])
        a = h @ w["actions_weight"] + w["actions_bias"]
        return h @ w["value_weight"] + w["value_bias"] + a - a.mean(1, keepdim=True) if case == "dueling" else a

    actions = np.where(x["explore"], x["guess"], q(w, state["playing"]).argmax(1).numpy())
    steps = [(placed(pole, s).step(int(a))[2], pole.state) for s, a in zip(state["playing"], actions, strict=True)]
    fell, after = map(np.array, zip(*steps, strict=True))
    over = fell | (state["age"] == 199)
    assert 0 < over.sum() < len(over)
    np.testing.assert_allclose(results["state"]["playing"], np.where(over[:, None], x["start"], after), atol=1e-12)

    new = {"before": state["playing"], "right": actions, "after": after, "going": ~fell, "priority": np.ones(8)}
    memory = {name: np.concatenate([rows, state[name]])[:64] for name, rows in new.items() if name in state}
    rows, importance = x["replay"].ravel(), 1.0
    if case == "prioritized":
        chances = memory["priority"] / memory["priority"].sum()
        rows = np.digitize(rows, chances.cumsum())
        importance = torch.tensor(chances[rows] ** -0.5 / np.mean(chances[rows] ** -0.5))
    batch = row(memory, rows)
    picked = q(w if case == "double" else target, batch["after"]).argmax(1, keepdim=True)
    aims = torch.tensor(batch["going"]) * (1 - discount + discount * q(target, batch["after"]).gather(1, picked)[:, 0])
    taken = q(w, batch["before"]).gather(1, torch.tensor(batch["right"]).long()[:, None])[:, 0]
    assert_same((torch.nn.functional.huber_loss(taken, aims, reduction="none") * importance).mean(), w, results)
    if case == "prioritized":
        memory["priority"][rows] = np.sqrt((taken - aims).abs().detach().numpy() + 0.01)
        np.testing.assert_allclose(results["state"]["priority"], memory["priority"], atol=1e-12)


@pytest.mark.parametrize("task", ["policy_gradient", "dqn"])
def test_the_episodes_by_which_a_training_is_scored_last_as_long_in_gymnasium(pole, task):
    given = inputs_of(task, "play")
    weights, x = given["weights"], given["x"]
    starts, bars = (x["start"], x["draws"]) if task == "policy_gradient" else (x, np.zeros((len(x), 200)))

    def length(start, bars):
        placed(pole, start)
        for step, bar in enumerate(bars, 1):
            y = expected(task, weights, [pole.state], predict=True)[0]
            if pole.step(int((y[1] - y[0] if task == "dqn" else y) > bar))[2]:
                return step
        return len(bars)

    assert expected(task, weights, x, predict=True, play=True).tolist() == [*map(length, starts, bars)]


def test_the_target_network_changes_only_when_it_is_told_to():
    given = inputs_of("dqn", "small")
    run = expected("dqn", **given)
    targets, path = (
        run["state"]["target_actions_bias"],
        given["weights"]["actions_bias"] + run["update"]["actions_bias"].cumsum(0),
    )
    np.testing.assert_allclose(targets, [given["state"]["target_actions_bias"]] * 2 + [path[1]] * 3, atol=1e-14)
