"""Solvers take their own route, so they are judged by where they arrive: the objective and its conditions."""

from collections.abc import Callable
from types import SimpleNamespace

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array, Named
from refbench.reference.classical.logistic import loss_and_probabilities
from refbench.reference.classical.sarima import Sarima
from refbench.reference.classical.svm import kernel_matrix
from refbench.reference.classical.tables import centre, encode, is_positive, nonzero, polynomial
from refbench.suite.task import View


def with_effects(given: SimpleNamespace) -> View:
    """Adds each coefficient times its feature's deviation. That of a large feature could else be zeroed unseen."""
    deviations = centre(polynomial(given.x, getattr(given, "degree", 1)))[0].std(0)
    return lambda fitted: fitted | {"effects": fitted["coef"] * deviations}


def squared_error(given: SimpleNamespace) -> View:
    y, level = centre(given.y[:, None])
    return _linear(given, lambda scores: (np.mean((scores - y) ** 2) / 2, scores - y), level)


def cross_entropy(given: SimpleNamespace) -> View:
    return _classifier(given, encode(given.y)[1])


def binary_cross_entropy(given: SimpleNamespace) -> View:
    return _classifier(given, is_positive(given.y)[:, None])


def _classifier(given: SimpleNamespace, members: Array) -> View:
    def loss(scores: Array) -> tuple[Array, Array]:
        value, probabilities = loss_and_probabilities(scores, members)
        return value, probabilities - members

    return _linear(given, loss, np.zeros(members.shape[1]))


def _linear(given: SimpleNamespace, loss: Callable[[Array], tuple[Array, Array]], level: Array) -> View:
    """`loss` takes scores above `level` to their mean loss, and each one's slope.

    The optimality is the length of a proximal gradient step on standardized features, over that of the first one.
    """
    (x, mean), l1, l2 = centre(given.x), getattr(given, "l1", 0), getattr(given, "l2", 0)
    scale = nonzero(np.sqrt(np.mean(x * x, 0) + l2))[:, None]
    first = nonzero(np.abs(x.T @ loss(np.zeros((len(x), len(level))))[1] / len(x) / scale).max())

    def view(fitted: Named) -> Tree:
        coef = fitted["coef"].reshape(x.shape[1], -1)
        value, slopes = loss(x @ coef + (fitted["intercept"] - level + mean @ coef))
        moved = coef * scale - (x.T @ slopes / len(x) + l2 * coef) / scale
        step = coef * scale - np.sign(moved) * np.maximum(np.abs(moved) - l1 / scale, 0)
        return {
            "objective": value + l1 * np.abs(coef).sum() + l2 / 2 * np.square(coef).sum(),
            "residual": {"optimality": np.vstack([step, slopes.mean(0)]) / first},
        }

    return view


def margin(given: SimpleNamespace) -> View:
    """Of a support vector machine. The objective is the Lagrangian, so a rounded constraint costs only its square."""
    signs, shape = np.where(is_positive(given.y), 1, -1), (given.kernel, given.gamma, given.degree, given.coef0)
    kernel, query_kernel = (kernel_matrix(rows, given.x, *shape) for rows in (given.x, given.queries))
    low, high = np.minimum(given.c * signs, 0), np.maximum(given.c * signs, 0)

    def view(fitted: Named) -> Tree:
        dual, intercept = fitted["dual"], fitted["intercept"]
        scores, size = kernel @ dual, nonzero(np.abs(dual).max())
        step = np.clip(dual + size * (signs - scores - intercept), low, high) - dual
        return {
            "objective": dual @ (scores / 2 - signs + intercept),
            "residual": {
                "bounds": (dual - dual.clip(low, high)) / given.c,
                "optimality": np.append(step, dual.sum()) / size,
                "scores": fitted["scores"] - query_kernel @ dual - intercept,
            },
        }

    return view


def likelihood(given: SimpleNamespace) -> View:
    """Of a SARIMA model. Its other outputs must be those of the parameters that it gives."""
    model = Sarima(given.series, given.order, given.seasonal, given.horizon, given.from_zero)

    def view(fitted: Named) -> Tree:
        parameters = fitted["parameters"]
        implied = model.summary(parameters)
        scales = {"variance": implied["variance"], "log_likelihood": len(given.series), "forecast": given.series.std()}
        residuals = {name: (fitted[name] - implied[name]) / scale for name, scale in scales.items()}
        slopes = {"optimality": model.gradient(model.free(parameters[None]))[0] / 2} if parameters.size else {}
        return {"objective": model.objective(parameters[None])[0], "residual": residuals | slopes}

    return view
