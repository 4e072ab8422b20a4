"""Logistic and softmax regression, by Newton's method."""

from collections.abc import Callable

import numpy as np
import scipy

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import centre, encode, is_positive, nonzero, require_not_negative


def logistic_regression(x: Array, y: Array, *, l2: float = 0.0) -> Named:
    """The `coef` and `intercept` that minimize the mean cross-entropy of sigmoid(x @ coef + intercept) + l2/2·|coef|².

    The sigmoid is the probability of the higher of the two classes in y.
    """
    fitted = _newton(x, is_positive(y)[:, None], l2)
    return {"coef": fitted["coef"][:, 0], "intercept": fitted["intercept"][0]}


def softmax_regression(x: Array, y: Array, *, l2: float = 0.0) -> Named:
    """The `coef` and `intercept` that minimize the mean cross-entropy of softmax(x @ coef + intercept) + l2/2·|coef|².

    `coef` is (features, classes), with the classes in ascending order.
    """
    return _newton(x, encode(y)[1], l2)


def loss_and_probabilities(scores: Array, members: Array) -> tuple[Array, Array]:
    """The mean cross-entropy, and each class's probability. A lone column of scores has a rival that scores zero."""
    totals = np.logaddexp(scores, 0) if scores.shape[1] == 1 else scipy.special.logsumexp(scores, 1, keepdims=True)
    return np.mean(totals - (scores * members).sum(1, keepdims=True)), np.exp(scores - totals)


def _newton(x: Array, members: Array, l2: float) -> Named:
    require_not_negative(l2=l2)
    # In these units the Hessian's diagonal is near 1, whatever the features' offsets and scales.
    x, mean = centre(x)
    scale = nonzero(np.sqrt(np.mean(x * x, 0) + l2))
    design = np.column_stack([x / scale, np.ones_like(x[:, 0])])
    penalty = np.pad(l2 / scale**2, (0, 1))[:, None]
    w, eps = np.zeros((design.shape[1], members.shape[1]), x.dtype), np.finfo(x.dtype).eps

    def evaluate(w: Array) -> tuple[Array, Array]:
        loss, p = loss_and_probabilities(design @ w, members)
        return loss + np.sum(penalty * w * w) / 2, p

    def times_hessian(v: Array) -> Array:
        change = design @ v
        return design.T @ (p * (change - (p * change).sum(1, keepdims=True))) / len(x) + penalty * v

    objective, p = evaluate(w)
    for _ in range(200):
        gradient = design.T @ (p - members) / len(x) + penalty * w
        step = _conjugate_gradients(times_hessian, gradient)
        decrement = np.vdot(gradient, step)  # twice the gain that the step promises
        # Toward a minimum the steps shrink with their gain.
        if not l2 and decrement < max(1e-10, 16 * eps) and np.abs(design @ step).max() > 0.3:
            raise ValueError("x separates the classes in y, or some of their rows, so the loss has no minimum: set l2")
        while (trial := evaluate(w - step))[0] > objective * (1 + 16 * eps):
            step = step / 2
        w, (objective, p) = w - step, trial
        if decrement <= eps * objective:
            break
    coef = w[:-1] / scale[:, None]
    return {"coef": coef, "intercept": w[-1] - mean @ coef}


def _conjugate_gradients(times: Callable[[Array], Array], b: Array) -> Array:
    """Solves times(v) = b to three digits, or until what is left of b is rounding. The matrix may be singular."""
    v, left, direction = np.zeros_like(b), b, b
    size = np.vdot(b, b)
    enough = max(1e-6 * size, b.size * np.finfo(b.dtype).eps ** 2 / 16)
    for _ in range(10 * b.size):
        if size <= enough or (curvature := np.vdot(direction, product := times(direction))) <= 0:
            break
        v, left = v + size / curvature * direction, left - size / curvature * product
        size, before = np.vdot(left, left), size
        direction = left + size / before * direction
    return v
