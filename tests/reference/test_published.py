"""The reference against answers that others produced."""

import numpy as np
import pytest
from scipy import signal, special

import refbench

# The digits that a backward-stable float64 solver keeps, given each set's conditioning.
NIST_DIGITS = {
    **{"Norris": 11, "Pontius": 10, "NoInt1": 14, "NoInt2": 14, "Filip": 6, "Longley": 11},
    **{"Wampler1": 8, "Wampler2": 11, "Wampler3": 8, "Wampler4": 7, "Wampler5": 5},
}


@pytest.mark.parametrize(("name", "digits"), NIST_DIGITS.items())
def test_linear_regression_meets_nist_certified_values(name, digits, data_folder):
    lines = (data_folder("nist") / f"{name}.dat").read_text().splitlines()
    certified = {row[0]: float(row[1]) for row in map(str.split, lines[30:60]) if row and row[0][1:].isdigit()}
    table = np.loadtxt(lines[60:])
    intercept = certified.pop("B0", None)
    x = table[:, 1:] if table.shape[1] > 2 else table[:, 1:] ** np.arange(1, len(certified) + 1)
    fitted = refbench.expected("linear_regression", x, table[:, 0], fit_intercept=intercept is not None)

    errors = np.abs(fitted["coef"] / list(certified.values()) - 1)
    worst = max(errors.max(), abs(fitted["intercept"] / intercept - 1) if intercept else 0, 1e-15)
    print(f"{name}: {-np.log10(worst):.1f} correct digits")
    assert worst < 10.0**-digits


def test_collinear_features_get_the_shortest_coefficients():
    x = np.random.default_rng(0).standard_normal((9, 3)) @ [[1, 0, 10, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
    y = np.arange(9.0)
    fitted = refbench.expected("linear_regression", x, y, fit_intercept=False)
    np.testing.assert_allclose(fitted["coef"], np.linalg.pinv(x) @ y, atol=1e-13)


def test_one_linear_unit_maps_1_and_2_to_300_and_500():
    assert refbench.expected("dense", [[1], [2]], [[200]], [100]).tolist() == [[300], [500]]


def test_one_sigmoid_unit_is_the_logistic_function():
    x = np.arange(6.0)[:, None]
    unit = refbench.expected("sigmoid", refbench.expected("dense", x, [[2]], [-4.5]))
    np.testing.assert_allclose(unit, special.expit(2 * x - 4.5), rtol=1e-15)


@pytest.mark.parametrize(("widths", "learns"), [((2, 2), False), ((2, 8, 2), True)])
def test_xor_needs_a_hidden_layer(widths, learns):
    rng, weights = np.random.default_rng(0), {}
    for layer in range(len(widths) - 1):
        weights[f"dense{layer}_weight"] = rng.standard_normal(widths[layer : layer + 2])
        weights[f"dense{layer}_bias"] = np.zeros(widths[layer + 1])
    x, labels = [[[0, 0], [0, 1], [1, 0], [1, 1]]] * 300, [[0, 1, 1, 0]] * 300
    loss = refbench.expected("mlp", weights, x, labels, optimizer="adam", activation="sigmoid")["loss"]
    if learns:
        assert loss[-1] < 0.01
    else:
        assert loss.min() > np.log(2) - 1e-12  # no better than a coin


def test_conv2d_is_scipys_correlation():
    image, kernel = np.random.default_rng(0).standard_normal((2, 7, 9))
    kernel = kernel[:3, :5]
    ours = refbench.expected("conv2d", image[None, ..., None], kernel[..., None, None], [0], padding="same")
    np.testing.assert_allclose(ours[0, ..., 0], signal.correlate2d(image, kernel, "same"), atol=1e-13)
