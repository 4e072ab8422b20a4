"""Seasonal ARIMA, fitted by its exact Gaussian likelihood."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import require_count


def sarima(
    series: Array,
    *,
    order: tuple[int, int, int] = (1, 0, 1),
    seasonal: tuple[int, int, int, int] = (0, 0, 0, 1),
    horizon: int = 1,
    from_zero: bool = False,
) -> Named:
    """Fits φ(B)·Φ(Bˢ)·(1 - B)ᵈ·(1 - Bˢ)ᴰ series = θ(B)·Θ(Bˢ) noise, for order (p, d, q) and seasonal (P, D, Q, s).

    B is the lag, φ(B) = 1 - φ₁B - … and θ(B) = 1 + θ₁B + …. With no differencing, the series' mean is taken off.
    Returns the `parameters` (φ, θ, Φ, Θ) of greatest likelihood, the noise's `variance`, the `log_likelihood` of the
    differenced series, and the `forecast` of the next `horizon` values.

    Nothing is assumed about the values before the series. With `from_zero` they are zero, and the first differences
    then inform the fit without being scored. statsmodels gives them a variance of 10⁶, which in large units is that.
    """
    model = Sarima(series, order, seasonal, horizon, from_zero)
    free, eps = np.zeros(sum(model.sizes), series.dtype), float(np.finfo(series.dtype).eps)
    lengths = 0.5 ** np.arange(20, dtype=series.dtype)[:, None]
    for _ in range(200 if free.size else 0):  # Newton's method, downhill even where the curvature is negative
        gradient, hessian = model.gradient(free[None])[0], _slopes(model.gradient, free[None], 0.003)[0]
        curvatures, axes = np.linalg.eigh(np.nan_to_num(hessian + hessian.T) / 2)
        step = axes @ (axes.T @ np.nan_to_num(gradient) / np.maximum(np.abs(curvatures), 0.001))
        trials = np.concatenate([free[None], free - lengths * step / max(1, np.abs(step).max())])
        objectives = model.objective(model.parameters(trials))
        if objectives.min() >= objectives[0] * (1 - 16 * eps):
            # The objective can tell no more, but a last short step still gains digits.
            free = trials[int(np.abs(step).max() < eps ** (1 / 3) and np.isfinite(objectives[1]))]
            break
        free = trials[objectives.argmin()]
    if free.size and not np.abs(model.gradient(free[None])).max() < max(eps**0.25, 0.001):
        raise ValueError("series has no stationary fit of these orders: difference it more")
    return model.summary(model.invertible(model.parameters(free[None])[0]))


@dataclass(frozen=True)
class Sarima:
    """A series and its orders. Most methods take many sets of parameters at once, as rows."""

    series: Array
    order: tuple[int, int, int]
    seasonal: tuple[int, int, int, int]
    horizon: int
    from_zero: bool

    def __post_init__(self) -> None:
        if (len(self.order), len(self.seasonal)) != (3, 4):
            raise ValueError("order must be (p, d, q), and seasonal (P, D, Q, s)")
        for name, values in {"order": self.order, "seasonal": self.seasonal}.items():
            for value in values:
                require_count(f"each part of {name}", value, least=0)
        require_count("the period in seasonal", self.seasonal[3] or int(not any(self.seasonal)))
        require_count("horizon", self.horizon)
        if len(self.series) <= len(self.differencing) + sum(self.sizes):
            raise ValueError(f"series has {len(self.series)} values, too few for these orders")
        if not self.stationary.any():
            raise ValueError("series has no variation left after differencing")

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.order[0], self.order[2], self.seasonal[0], self.seasonal[2]

    @property
    def differencing(self) -> Array:
        factors = [[1, -1]] * self.order[1] + [[1, *[0] * (self.seasonal[3] - 1), -1]] * self.seasonal[1]
        return np.asarray(reduce(np.convolve, factors, np.ones(1)), self.series.dtype)

    @property
    def level(self) -> Array:
        return self.series.mean() if len(self.differencing) == 1 else self.series[-1]

    @property
    def stationary(self) -> Array:
        return np.convolve(self.series - self.level, self.differencing, "valid")

    def objective(self, parameters: Array) -> Array:
        """exp(-2·log likelihood/n) up to a constant factor. Infinite where the process is not stationary."""
        with np.errstate(all="ignore"):
            variance, log_determinant, _ = self._filter(parameters)
            return np.nan_to_num(variance * np.exp(log_determinant), nan=np.inf, posinf=np.inf)

    def gradient(self, free: Array) -> Array:
        """Of the objective's logarithm, with respect to the free numbers."""
        step = float(np.finfo(free.dtype).eps) ** (1 / 3) / 4
        return _slopes(lambda points: np.log(self.objective(self.parameters(points))), free, step)

    def parameters(self, free: Array) -> Array:
        """Any numbers give a stationary process, if their tanh are taken as its partial autocorrelations."""
        parts = np.split(free.copy(), np.cumsum(self.sizes)[:-1], axis=1)
        for ar in parts[::2]:
            np.tanh(ar, out=ar)
            for k in range(1, ar.shape[1]):  # Durbin and Levinson
                ar[:, :k] -= ar[:, k, None] * ar[:, k - 1 :: -1]
        return np.concatenate(parts, 1)

    def free(self, parameters: Array) -> Array:
        """The inverse of `parameters`."""
        parts = np.split(parameters.copy(), np.cumsum(self.sizes)[:-1], axis=1)
        for ar in parts[::2]:
            for k in range(ar.shape[1] - 1, 0, -1):
                ar[:, :k] = (ar[:, :k] + ar[:, k, None] * ar[:, k - 1 :: -1]) / (1 - ar[:, k, None] ** 2)
            np.arctanh(ar, out=ar)
        return np.concatenate(parts, 1)

    def summary(self, parameters: Array) -> Named:
        variance, log_determinant, ahead = (part[0] for part in self._filter(parameters[None]))
        values, lags = list(self.series - self.level), self.differencing[:0:-1]
        for difference in ahead:
            values.append(difference - lags @ np.asarray(values[len(values) - len(lags) :], lags.dtype))
        return {
            "parameters": parameters,
            "variance": variance,
            "log_likelihood": -len(self.stationary) / 2 * (np.log(2 * np.pi * variance) + log_determinant + 1),
            "forecast": np.array(values[-self.horizon :]) + self.level,
        }

    def invertible(self, parameters: Array) -> Array:
        """A moving average has the same likelihood with any root inverted. The usual choice keeps them all outside."""
        parts = np.split(parameters, np.cumsum(self.sizes)[:-1])
        for index in (1, 3):
            roots = np.roots([1, *parts[index]])
            if (outside := np.abs(roots) > 1).any():
                roots[outside] = 1 / roots[outside]
                parts[index] = np.poly(roots)[1:].real.astype(parameters.dtype)
        return np.concatenate(parts)

    def _filter(self, parameters: Array) -> tuple[Array, Array, Array]:
        """Kalman's filter: the noise's variance, the mean log variance of a prediction in its units, and forecasts."""
        ar, ma, seasonal_ar, seasonal_ma = np.split(parameters, np.cumsum(self.sizes)[:-1], axis=1)
        ar, ma = -_product(-ar, -seasonal_ar, self.seasonal[3])[:, 1:], _product(ma, seasonal_ma, self.seasonal[3])
        size = max(ar.shape[1], ma.shape[1])
        transition = np.tile(np.eye(size, k=1, dtype=ar.dtype), (len(ar), 1, 1))
        transition[:, : ar.shape[1], 0] = ar
        loadings = np.pad(ma, ((0, 0), (0, size - ma.shape[1])))[..., None]
        noise = loadings @ loadings.mT
        covariance, power = noise, transition
        for _ in range(32):  # the stationary covariance is the sum of Tᵏ·noise·Tᵏᵀ, and each round doubles its terms
            covariance, power = covariance + power @ covariance @ power.mT, power @ power
        state, errors, variances, ahead = np.zeros_like(loadings), [], [], []
        unscored = np.convolve(self.series, self.differencing)[: (len(self.differencing) - 1) * self.from_zero]
        for value in (*unscored, *self.stationary):
            errors.append(value - state[:, :1])
            variances.append(covariance[:, :1, :1])
            gain = covariance[:, :, :1] / variances[-1]
            state = transition @ (state + gain * errors[-1])
            covariance = transition @ (covariance - gain @ covariance[:, :1]) @ transition.mT + noise
        for _ in range(self.horizon):
            ahead.append(state[:, 0])
            state = transition @ state
        error, variance = (np.concatenate(each[len(unscored) :], 2)[:, 0] for each in (errors, variances))
        return np.mean(error**2 / variance, 1), np.log(variance).mean(1), np.concatenate(ahead, 1)


def _product(plain: Array, seasonal: Array, period: int) -> Array:
    """The coefficients of (1 + Σ plain·Bᵏ)·(1 + Σ seasonal·Bᵏˢ), for each row."""
    plain, seasonal = (np.pad(part, ((0, 0), (1, 0)), constant_values=1) for part in (plain, seasonal))
    last = seasonal.shape[1] - 1
    shifted = (np.pad(plain, ((0, 0), (k * period, (last - k) * period))) for k in range(last + 1))
    return sum(seasonal[:, k, None] * term for k, term in enumerate(shifted))


def _slopes(function: Callable[[Array], Array], points: Array, step: float) -> Array:
    """Central differences of a function of rows, as (points, parameters, ...)."""
    size = points.shape[1]
    moves = step * np.eye(size, dtype=points.dtype)
    values = function((points[:, None] + np.concatenate([moves, -moves])).reshape(-1, size))
    values = values.reshape(len(points), 2, size, *values.shape[1:])
    with np.errstate(invalid="ignore"):
        return (values[:, 0] - values[:, 1]) / (2 * step)
