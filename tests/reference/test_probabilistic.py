"""The probabilistic references against enumeration, other libraries and closed forms."""

from itertools import product

import numpy as np
import pytest
from scipy import optimize, special, stats

from refbench import expected
from refbench.suite.cases import Draw
from refbench.suite.catalogue import find
from refbench.suite.chance.closed_forms import kalman_filter
from refbench.suite.judging.posing import draw_job
from refbench.suite.precision import FLOAT64
from refbench.suite.task import named


def inputs_of(task, case, seed=0, **sizes):
    return find(task).case(case).build(Draw(np.random.default_rng(seed), FLOAT64), **sizes)


@pytest.mark.parametrize(
    ("task", "most"),
    [
        ("variational_inference", 1e-9),
        ("mcmc", 2e-3),
        ("particle_filter", 0.05),
        ("simulated_annealing", 0.02),
        ("genetic_algorithm", 0.02),
        ("td_learning", 0.03),
        ("q_learning", 0.03),
        ("hierarchical_q_learning", 0.06),
    ],
)
def test_a_long_run_reaches_the_closed_form_and_a_misconfigured_one_does_not(task, most):
    quality = find(task).quality
    inputs = draw_job(find(task), quality.case, FLOAT64)[0].inputs
    assert quality.score(named(expected(task, **inputs, **quality.case.options))) < most
    spoilt = {
        "variational_inference": {"mean_field": True},
        "mcmc": {"prior_precision": 10.0},
        "particle_filter": {"deviation": 1.5},
        "simulated_annealing": {"hot": 1e-9, "cold": 1e-9},
        "genetic_algorithm": {"contestants": inputs.get("contestants", np.zeros(1))[..., :1]},
    }.get(task, {"discount": 0.85})
    assert quality.score(named(expected(task, **(inputs | quality.case.options | spoilt)))) > 2 * most


def test_the_hidden_markov_model_matches_enumeration():
    given = inputs_of("hidden_markov_model", "sequences", time=6, states=3)
    answer, paths = expected("hidden_markov_model", **given), np.array([*product(range(3), repeat=6)])
    prior = given["start"][paths[:, 0]] * given["transitions"][paths[:, :-1], paths[:, 1:]].prod(1)
    for index, seen in enumerate(given["observations"]):
        joint = prior * given["emissions"][paths, seen].prod(1)
        assert answer["log_likelihood"][index] == pytest.approx(np.log(joint.sum()), rel=1e-12)
        marginals = np.tensordot(joint, np.eye(3)[paths], 1) / joint.sum()
        np.testing.assert_allclose(answer["posteriors"][index], marginals, atol=1e-13)
        assert joint[(paths == answer["path"][index]).all(1)] == pytest.approx(joint.max(), rel=1e-12)


def test_the_particle_filter_converges_to_statsmodels_kalman_filter():
    statespace = pytest.importorskip("statsmodels.tsa.statespace.kalman_filter")

    def gaps(count, seed):
        given = inputs_of("particle_filter", "track", seed, count=count)
        turn, process = given["transition"], 0.25 * np.eye(3)
        model = statespace.KalmanFilter(
            2, 3, design=given["emission"], transition=turn, selection=np.eye(3), state_cov=process, obs_cov=np.eye(2)
        )
        model.bind(given["observations"].copy())
        model.initialize_known(np.zeros(3), turn @ turn.T + process)
        exact, answer = model.filter(), expected("particle_filter", **given)
        np.testing.assert_allclose(kalman_filter(given, 0.5, 1.0)[0], exact.filtered_state.T, atol=1e-7)
        pairs = exact.filtered_state.T, exact.filtered_state_cov.diagonal(), exact.llf
        return [np.sqrt(np.mean(np.square(ours - theirs))) for ours, theirs in zip(answer.values(), pairs, strict=True)]

    few, many = (np.mean([gaps(count, seed) for seed in range(4)], 0) for count in (200, 20000))
    assert (many < few / 4).all()  # a tenth, in the limit
    assert (many < 0.1).all()


@pytest.mark.parametrize("langevin", [False, True])
def test_both_proposals_sample_a_logistic_posterior_that_is_known_by_quadrature(langevin):
    given = inputs_of("mcmc", "logistic", rows=15, width=1, steps=1500, chains=100)
    samples = expected("mcmc", **given, likelihood="logistic", step=0.5, langevin=langevin)["samples"][200:]
    grid = np.linspace(-6, 6, 4001)
    density = stats.bernoulli.pmf(given["y"], special.expit(grid[:, None] * given["x"][:, 0])).prod(1) * stats.norm.pdf(
        grid
    )
    mean = np.average(grid, weights=density)
    assert (samples.mean(), samples.var()) == pytest.approx(
        (mean, np.average((grid - mean) ** 2, weights=density)), abs=0.01
    )


def test_mean_field_inference_finds_the_mean_and_the_inverse_diagonal_of_the_precision():
    given = inputs_of("variational_inference", "gaussian", steps=1500, draws=200)
    fit, precision = (
        expected("variational_inference", **given, mean_field=True, learning_rate=0.05),
        given["x"].T @ given["x"] + np.eye(5),
    )
    np.testing.assert_allclose(fit["mean"], np.linalg.solve(precision, given["x"].T @ given["y"]), atol=0.01)
    np.testing.assert_allclose(fit["factor"], np.diag(precision.diagonal() ** -0.5), rtol=0.05)


def test_mackays_updates_maximize_the_evidence():
    given = inputs_of("bayesian_linear_regression", "table")
    fit, x, y = (
        expected("bayesian_linear_regression", **given, updates=50),
        given["x"] - given["x"].mean(0),
        given["y"] - given["y"].mean(),
    )

    def cost(logs):
        return -stats.multivariate_normal.logpdf(y, cov=np.eye(len(x)) / np.exp(logs[0]) + x @ x.T / np.exp(logs[1]))

    best = np.exp(optimize.minimize(cost, np.zeros(2)).x)
    assert (fit["noise_precision"], fit["weight_precision"]) == pytest.approx(tuple(best), rel=1e-3)


@pytest.mark.parametrize(
    ("task", "case", "change", "message"),
    [
        ("hidden_markov_model", "sequences", {"transitions": np.ones((4, 4))}, "transitions must hold probabilities"),
        ("hidden_markov_model", "sequences", {"emissions": np.eye(7)[[0] * 4]}, "impossible"),
        ("hidden_markov_model", "sequences", {"observations": [[7]]}, "observations"),
        ("mcmc", "langevin", {"uniforms": np.full((40, 7), 2.0)}, "uniforms must lie between 0 and 1"),
        ("mcmc", "langevin", {"likelihood": "poisson"}, "likelihood must be one of"),
        ("q_learning", "world", {"coins": np.zeros((3, 11))}, "steps"),
        ("value_iteration", "world", {"mask": np.zeros((13, 3))}, "allow an action"),
        ("mcmc", "langevin", {"likelihood": "logistic"}, "y must lie between 0 and 1"),
        ("variational_inference", "gaussian", {"learning_rate": 5.0}, "would diverge"),
        ("bayesian_linear_regression", "wide", {"updates": 200}, "fitted exactly"),
        ("cartpole", "episodes", {"actions": np.full((3, 37), 2)}, "actions"),
    ],
)
def test_bad_input_is_refused_by_name(task, case, change, message):
    with pytest.raises(ValueError, match=message):
        expected(task, **inputs_of(task, case) | change)
