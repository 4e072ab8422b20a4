"""Regression that says how sure it is."""

import math

import numpy as np
import scipy

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.neighbours import squared_distances
from refbench.reference.classical.tables import centre, require_choice, require_count, require_positive


def bayesian_linear_regression(x: Array, y: Array, queries: Array, *, updates: int = 10) -> Named:
    """y = x·coef + intercept + noise, with a Gaussian prior on coef. Returns the posterior's `coef`, `intercept` and
    `covariance`, and at the queries the prediction's `mean` and `deviation`, noise included.

    `noise_precision` starts at 1/var(y) and `weight_precision` at 1. MacKay's `updates` seek the most evidence.
    """
    require_count("updates", updates)
    (x, x_mean), (y, y_mean) = centre(x), centre(y)
    if not y.any():
        raise ValueError("y is constant, so its noise cannot be estimated")
    # A wide table leaves directions that no row sees. There the posterior is the prior.
    u, singular, vt = scipy.linalg.svd(x, full_matrices=len(x) < x.shape[1])
    spectrum, pull = (np.pad(part, (0, len(vt) - len(part))) for part in (singular**2, singular * (y @ u)))
    noise_precision, weight_precision = 1 / np.mean(y * y), 1.0
    for update in range(updates + 1):
        variances = 1 / (noise_precision * spectrum + weight_precision)
        coef = (noise_precision * variances * pull) @ vt
        if update < updates:
            determined = noise_precision * spectrum @ variances  # how many weights the data fix
            weight_precision = determined / (coef @ coef)
            if (misfit := np.square(y - x @ coef).sum()) <= 1e-24 * (y @ y):
                raise ValueError(f"after {update} updates y is fitted exactly, so its noise cannot be estimated")
            noise_precision = (len(x) - determined) / misfit
    return {
        "coef": coef,
        "intercept": y_mean - x_mean @ coef,
        "covariance": vt.T * variances @ vt,
        "noise_precision": noise_precision,
        "weight_precision": weight_precision,
        "mean": (queries - x_mean) @ coef + y_mean,
        "deviation": np.sqrt(np.square((queries - x_mean) @ vt.T) @ variances + 1 / noise_precision),
    }


def gaussian_process(
    x: Array,
    y: Array,
    queries: Array,
    *,
    kernel: str = "rbf",
    length_scale: float = 2.0,
    amplitude: float = 1.0,
    noise_variance: float = 0.1,
) -> Named:
    """The posterior `mean` and `variance` of a function at the queries, and the data's `log_likelihood`.

    The prior has mean zero. At r = distance / length_scale its covariance is amplitude·exp(-r²/2) for `rbf`, and
    amplitude·(1 + √3·r)·exp(-√3·r) for `matern`.
    """
    require_choice("kernel", kernel, ("rbf", "matern"))
    require_positive(length_scale=length_scale, amplitude=amplitude, noise_variance=noise_variance)

    def covariance(a: Array, b: Array) -> Array:
        squares = squared_distances(a, b) / length_scale**2
        r = np.sqrt(3 * squares)
        return amplitude * (np.exp(-squares / 2) if kernel == "rbf" else (1 + r) * np.exp(-r))

    factor = scipy.linalg.cholesky(covariance(x, x) + noise_variance * np.eye(len(x), dtype=x.dtype), lower=True)
    whitened, links = (scipy.linalg.solve_triangular(factor, b, lower=True) for b in (y, covariance(x, queries)))
    return {
        "mean": whitened @ links,
        "variance": amplitude - np.square(links).sum(0),
        "log_likelihood": -(whitened @ whitened + len(x) * math.log(2 * math.pi)) / 2 - np.log(factor.diagonal()).sum(),
    }
