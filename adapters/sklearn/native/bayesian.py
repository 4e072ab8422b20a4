"""Bayesian regression."""

from typing import Any

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import BayesianRidge

from refbench.adapters.backend import Tensor
from refbench.adapters.trees import Tree


def bayesian_linear_regression(
    x: Tensor, y: Tensor, queries: Tensor, *, updates: int, estimator: Any = BayesianRidge
) -> Tree:
    flat = dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0.0)
    model = estimator(max_iter=updates, tol=np.finfo(float).tiny, alpha_init=1 / y.var(), **flat).fit(x, y)
    mean, deviation = model.predict(queries, return_std=True)
    return {
        "coef": model.coef_,
        "intercept": model.intercept_,
        "covariance": model.sigma_,
        "noise_precision": model.alpha_,
        "weight_precision": model.lambda_,
        "mean": mean,
        "deviation": deviation,
    }


def gaussian_process(
    x: Tensor,
    y: Tensor,
    queries: Tensor,
    *,
    kernel: str,
    length_scale: float,
    amplitude: float,
    noise_variance: float,
    estimator: Any = GaussianProcessRegressor,
) -> Tree:
    shape = kernels.RBF(length_scale) if kernel == "rbf" else kernels.Matern(length_scale, nu=1.5)
    model = estimator(amplitude * shape, alpha=noise_variance, optimizer=None).fit(x, y)
    mean, deviation = model.predict(queries, return_std=True)
    return {"mean": mean, "variance": deviation**2, "log_likelihood": model.log_marginal_likelihood_value_}
