"""The classical references that scikit-learn's cells do not check, and how all of them treat bad tables."""

import warnings

import numpy as np
import pytest
from scipy import optimize
from scipy.spatial.distance import cdist

from refbench import expected
from refbench.reference.classical.sarima import Sarima
from refbench.suite import datasets
from refbench.suite.catalogue import catalogue, find
from refbench.suite.judging.posing import draw_job
from refbench.suite.precision import FLOAT64

ON_TABLES = [name for name, task in catalogue().items() if task.axes]


def arguments(task, case=None):
    case = find(task).case(case) if case else find(task).cases[0]
    return draw_job(find(task), case, FLOAT64)[0].inputs | dict(case.options)


@pytest.mark.parametrize(
    ("case", "order", "seasonal"),
    [
        ("arma", (1, 0, 1), (0, 0, 0, 0)),
        ("arima", (2, 1, 0), (0, 0, 0, 0)),
        ("arima", (0, 1, 0), (0, 0, 0, 0)),
        ("seasonal", (1, 0, 0), (0, 1, 1, 4)),
        ("seasonal", (0, 1, 1), (1, 1, 0, 4)),
        ("airline", (0, 1, 1), (0, 1, 1, 4)),
        ("two_cycles", (1, 0, 0), (1, 0, 0, 4)),
    ],
)
def test_sarima_agrees_with_statsmodels(case, order, seasonal):
    arima = pytest.importorskip("statsmodels.tsa.arima.model")
    series = arguments("sarima", case)["series"]
    ours = expected("sarima", series, order=order, seasonal=seasonal, horizon=9)
    level = 0 if order[1] or seasonal[1] else series.mean()
    with warnings.catch_warnings(action="ignore"):
        model = arima.ARIMA(series - level, order=order, seasonal_order=seasonal, trend="n")
        theirs, at_ours = model.fit(), model.filter([*ours["parameters"], ours["variance"]])
    np.testing.assert_allclose(ours["parameters"], theirs.params[:-1], atol=1e-3)
    # It starts the differences from a variance of a million, not an infinite one, which costs it digits.
    np.testing.assert_allclose(ours["forecast"], at_ours.forecast(9) + level, atol=1e-4)
    assert ours["log_likelihood"] == pytest.approx(at_ours.llf, abs=0.01)
    assert at_ours.llf >= theirs.llf - 1e-6


def test_pseudoinverse_meets_the_four_penrose_conditions():
    a = arguments("pseudoinverse", "rank_three")["a"]
    inverse = expected("pseudoinverse", a)
    for left, right in [
        (a @ inverse @ a, a),
        (inverse @ a @ inverse, inverse),
        *((p, p.T) for p in (a @ inverse, inverse @ a)),
    ]:
        np.testing.assert_allclose(left, right, atol=1e-12)


def test_distances_in_a_full_diffusion_map_are_diffusion_distances():
    x = arguments("diffusion_map")["x"][:30]
    kernel = np.exp(-0.1 * cdist(x, x, "sqeuclidean"))
    weights = kernel / np.sqrt(np.outer(kernel.sum(1), kernel.sum(1)))
    two_steps = np.linalg.matrix_power(weights / weights.sum(1, keepdims=True), 2) / np.sqrt(
        weights.sum(1) / weights.sum()
    )
    embedding = expected("diffusion_map", x, components=29, alpha=0.5, time=2)["embedding"]
    np.testing.assert_allclose(cdist(embedding, embedding), cdist(two_steps, two_steps), atol=1e-12)


@pytest.mark.parametrize("case", ["points-offset", "points-row_scales", "close_pairs"])
def test_every_distance_keeps_its_digits(case):
    pair = arguments("pairwise_distances", case)
    np.testing.assert_allclose(expected("pairwise_distances", **pair), cdist(pair["a"], pair["b"]), rtol=1e-14)


@pytest.mark.parametrize("diagonal", [False, True])
def test_a_mixtures_samples_have_its_moments(diagonal):
    noise = np.sqrt(4) * np.vstack([np.eye(4), -np.eye(4)])  # of exactly zero mean and unit covariance
    fitted = expected(
        "gaussian_mixture", **arguments("gaussian_mixture"), diagonal=diagonal, picks=[1] * 8, noise=noise
    )
    covariance = np.diag(fitted["covariances"][1]) if diagonal else fitted["covariances"][1]
    np.testing.assert_allclose(fitted["samples"].mean(0), fitted["means"][1], atol=1e-12)
    np.testing.assert_allclose(np.cov(fitted["samples"].T, bias=True), covariance, atol=1e-12)


def test_full_batch_descent_reaches_ridge():
    table = arguments("ridge")
    descended = expected("sgd_regression", **table, batch=None, epochs=3000, learning_rate=0.2, l2=0.1)
    np.testing.assert_allclose(descended["coef"], expected("ridge", **table, l2=0.1)["coef"], atol=1e-10)


def test_early_stopping_returns_an_epoch_before_the_last():
    given = arguments("sgd_regression", "early_stopping")
    plain = {name: value for name, value in given.items() if not name.startswith("validation")}
    path = [expected("sgd_regression", **plain | {"epochs": epochs})["intercept"] for epochs in range(1, 9)]
    assert expected("sgd_regression", **given)["intercept"] in path[1:]


def test_a_tree_learns_xor_though_no_first_split_gains():
    given = arguments("decision_tree", "xor")
    assert np.array_equal(expected("decision_tree", **given)["predictions"].argmax(1), given["y"][:8])


def test_classes_may_be_any_whole_numbers():
    given = arguments("lda")
    renamed = given | {"y": 10 * given["y"] - 7}
    assert np.array_equal(expected("lda", **renamed), expected("lda", **given))
    assert np.array_equal(expected("voting", **renamed), 10 * expected("voting", **given) - 7)


@pytest.mark.parametrize("task", ON_TABLES)
def test_nan_and_emptiness_are_refused_by_name(task):
    given = arguments(task)
    for name in {*find(task).arrays} & find(task).axes.keys() - {"mask"}:
        spoilt = given[name].astype(float)
        spoilt.flat[-1] = np.nan
        with pytest.raises(ValueError, match=f"^{name} holds NaN"):
            expected(task, **given | {name: spoilt})
        with pytest.raises(ValueError, match=f"^{name} is empty"):
            expected(task, **given | {name: given[name][:0]})


@pytest.mark.parametrize("task", ON_TABLES)
def test_mismatched_lengths_and_a_single_class_are_refused_by_name(task):
    given = arguments(task)
    for name in given.keys() & {"y", "labels", "targets", "w"}:
        with pytest.raises(ValueError, match=rf"\b{name} has \d+"):
            expected(task, **given | {name: given[name][:-1]})
        if name in find(task).integers or np.isin(given[name], (0, 1)).all():
            with pytest.raises(ValueError, match=f"^{name} has a single class"):
                expected(task, **given | {name: np.ones(len(given[name]), int)})
    for name in given.keys() & {"queries", "b", "centres", "means", "h", "topics"}:
        with pytest.raises(ValueError, match=rf"^{name} has \d+ (features|coordinates)"):
            expected(task, **given | {name: given[name][:, :-1]})


@pytest.mark.parametrize(
    ("task", "changes", "message"),
    [
        ("knn", {"k": 1000}, "k must be a whole number from 1 to 211"),
        ("ridge", {"l2": -1}, "l2 must be zero or more"),
        ("svm", {"kernel": "sigmoid"}, "kernel must be one of linear, polynomial, rbf"),
        ("pca", {"components": 8}, "components must be a whole number from 1 to 7"),
        ("isomap", {"neighbours": 1}, "x falls into separate pieces"),
        ("sgd_regression", {"learning_rate": 10.0}, "diverges"),
        ("logistic_regression", {"x": [[0], [1]], "y": [0, 1]}, "x separates the classes"),
        ("logistic_regression", {"x": [[0], [1], [2]], "y": [0, 1, 2]}, "y has 3 classes"),
        ("logistic_regression", {"x": [[0], [0], [0], [1], [1]], "y": [0, 1, 0, 1, 1]}, "x separates"),
        ("diffusion_map", {"gamma": 1e4}, "lower gamma"),
        ("ridge", {"l2": None}, "l2 must be a number"),
        ("learning_curve", {"sizes": 20}, "sizes must be a sequence"),
        ("svm", {"kernel": "polynomial", "coef0": np.nan}, "coef0 must be zero or more"),
        ("lda", {"y": np.linspace(0, 1, 151)}, "y must hold one class for each row"),
        ("qda", {"x": np.ones((151, 7))}, "singular. Drop dependent columns"),
        ("nmf", {"h": -np.ones((4, 19))}, "h has a negative value"),
        ("linear_regression", {"x": [[1, 2], [3]]}, "x has rows of different lengths"),
        ("linear_regression", {"y": np.ones((101, 1))}, r"y must have the axes \(rows\)"),
        ("tree_inference", {"feature": np.zeros((8, 63), int)}, "feature does not describe trees"),
        ("sarima", {"series": np.ones(50)}, "series has no variation"),
    ],
)
def test_a_problem_that_has_no_answer_says_why(task, changes, message):
    with pytest.raises(ValueError, match=message), np.errstate(all="ignore"):
        expected(task, **arguments(task) | changes)


def test_celsius_and_kelvin_are_one_feature():
    celsius, y = np.array([18.2, 21.5, 19.9, 23.1, 20.4, 17.6]), np.array([36, 43, 41, 46, 40, 35])
    one, both = celsius[:, None], np.column_stack([celsius, celsius + 273.15])
    np.testing.assert_allclose(
        2 * expected("linear_regression", both, y)["coef"], expected("linear_regression", one, y)["coef"][0]
    )
    np.testing.assert_allclose(expected("lda", both, y % 2, both), expected("lda", one, y % 2, one))


@pytest.mark.parametrize("sums", [1, 2])
def test_sarima_finds_the_optimum_near_a_unit_root(sums):
    noise = np.random.default_rng(0).normal(size=100)
    series = np.arange(100) + noise if sums == 1 else noise.cumsum().cumsum()
    model, fitted = Sarima(series, (2, 0, 0), (0, 0, 0, 1), 1, False), expected("sarima", series, order=(2, 0, 0))
    theirs = optimize.minimize(lambda p: min(model.objective(p[None])[0], 1e300), [0.5, 0], method="Nelder-Mead")
    assert model.objective(fitted["parameters"][None])[0] <= theirs.fun * (1 + 1e-9)


def test_solvers_finish_on_features_in_their_own_units():
    wine, powers = datasets.wine(), np.linspace(0, 10, 50)[:, None] ** np.arange(1, 7)
    assert np.array_equal(expected("svm", wine.x, wine.y == 0, wine.x, kernel="linear")["scores"] > 0, wine.y == 0)
    assert np.isfinite(expected("lasso", powers, np.sin(powers[:, 0]), l1=0.001)["coef"]).all()
    assert expected("kernel_pca", datasets.diabetes().x, gamma=1.0).shape == (353, 2)
