"""Seasonal ARIMA, with no loop over time.

The Cholesky factor of the covariance matrix gives the likelihood. That is a sum of squares, so damped Gauss-Newton
steps fit it. After Ansley, the autoregression is filtered out of all but the first values, which keeps the matrix well
conditioned. Many sets of parameters are tried at once.
"""

import math
from itertools import accumulate, pairwise
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Round, Scanned, State
from refbench.adapters.portable._arrays import identity, solve_positive
from refbench.adapters.trees import Tree

_SURE = 7
"""Beyond this, tanh rounds to 1 in float32."""


def sarima(
    xp: Any,
    series: Tensor,
    *,
    order: tuple[int, ...],
    seasonal: tuple[int, ...],
    horizon: int,
    from_zero: bool,
    tol: float = 1e-4,
) -> Tree:
    lags = [1] * order[1] + [seasonal[3]] * seasonal[1]
    level = series[0] if lags else series[0] + xp.mean(series - series[0])
    unscored = sum(lags) * from_zero
    stages = [xp.concat([xp.zeros((unscored,), series), series], axis=0) - level]
    for lag in lags:
        stages.append(stages[-1][lag:] - stages[-1][:-lag])
    scale = xp.sqrt(xp.mean(stages[-1] ** 2))
    process = _Process(xp, stages[-1] / scale, order, seasonal, horizon, unscored)
    parameters = process.stationary(process.fit(tol)[None])[0]
    innovations, log_root, ahead = process.filter(parameters[None], forecast=True)
    variance, forecast = xp.mean(innovations**2) * scale**2, ahead * scale
    for lag, past in zip(lags[::-1], stages[-2::-1], strict=True):  # undo each difference, a season to a row
        seasons = xp.reshape(xp.concat([forecast, xp.zeros((-horizon % lag,), series)], axis=0), (-1, lag))
        forecast = xp.reshape(past[-lag:] + xp.cumsum(seasons, axis=0), (-1,))[:horizon]
    log_likelihood = -innovations.shape[1] * ((xp.log(2 * math.pi * variance) + 1) / 2 + log_root[0])
    return {
        "parameters": parameters,
        "variance": variance,
        "log_likelihood": log_likelihood,
        "forecast": forecast + level,
    }


class _Process:
    def __init__(
        self, xp: Any, values: Tensor, order: tuple[int, ...], seasonal: tuple[int, ...], ahead: int, unscored: int
    ) -> None:
        self.xp, self.values, self.period, self.unscored = xp, values, seasonal[3], unscored
        self.counts = order[0], order[2], seasonal[0], seasonal[2]
        size, memory = values.shape[0], order[0] + seasonal[0] * self.period
        span = self.span = size + ahead
        times = xp.indices(span, values)
        # Where each covariance is found: by its lag, and by how many of its two values are filtered.
        filtered = xp.astype(times >= memory, xp.index)
        self.places = (xp.abs(times[:, None] - times) + span * (filtered[:, None] + filtered))[: size + ahead, :size]
        lags, now = times[: memory + 1, None], times[:size]
        self.lagged = xp.where((now >= memory) | (lags == 0), xp.take_rows(values, xp.maximum(now - lags, 0)), 0)

    def filter(self, parameters: Tensor, forecast: bool = False) -> State:
        """The standardized innovations, the mean log of their deviations, and if asked for the first set's forecast."""
        xp, size, ends = self.xp, self.values.shape[0], [0, *accumulate(self.counts)]
        ar, ma, seasonal_ar, seasonal_ma = (parameters[:, start:end] for start, end in pairwise(ends))
        ar, ma = self._product(-ar, -seasonal_ar), self._product(ma, seasonal_ma)
        covariances = self._covariances(ar, ma)
        matrices = xp.stack([xp.take_rows(covariances[i], self.places) for i in range(parameters.shape[0])], axis=0)
        factors = xp.cholesky(matrices[:, :size])
        innovations = xp.solve_lower(factors, (ar @ self.lagged)[:, :, None])
        results = innovations[:, self.unscored :, 0], xp.mean(xp.log(xp.diagonal(factors)[:, self.unscored :]), axis=1)
        if not forecast:
            return results

        def unfilter(recent: Tensor, expected: Tensor) -> Scanned:
            value = expected - xp.sum(ar[0, 1:] * recent[:-1])
            return (xp.concat([value[None], recent[:-1]], axis=0),), (value,)

        expected = (matrices[:, size:] @ xp.solve_lower(factors, innovations, transposed=True))[0, :, 0]
        return *results, xp.scan(unfilter, (self.lagged[:, -1],), (expected,))[1][0]

    def _covariances(self, ar: Tensor, ma: Tensor) -> Tensor:
        """By lag: of the process, of it and its filtered self, and of that. All follow from the response to a shock."""
        xp, size = self.xp, max(ar.shape[1], ma.shape[1])
        lags = xp.indices(size, ar)

        def padded(rows: Tensor, length: int) -> Tensor:
            return xp.concat([rows, xp.zeros((rows.shape[0], length), rows)], axis=1)[:, :length]

        def picked(rows: Tensor, places: Tensor) -> Tensor:
            return xp.permute(xp.take_rows(xp.matrix_transpose(padded(rows, 2 * size)), places), (2, 0, 1))

        shocks, later = padded(ma, size)[:, :, None], picked(ma, lags[:, None] + lags)
        mixed = later @ xp.solve_lower(picked(ar, (lags[:, None] - lags) % (2 * size)), shocks)
        gaps = xp.one_hot(xp.abs(lags - lags[:, None]), size, ar.dtype)
        own = xp.solve(xp.reshape(padded(ar, size) @ xp.reshape(gaps, (size, -1)), (-1, size, size)), mixed)
        return xp.concat([padded(part[:, :, 0], self.span) for part in (own, mixed, later @ shocks)], axis=1)

    def stationary(self, free: Tensor) -> Tensor:
        """The parameters whose autoregressions have the partial autocorrelations tanh(free)."""
        xp, ends, columns = self.xp, [0, *accumulate(self.counts)], []
        for index, (start, end) in enumerate(pairwise(ends)):
            part: list[Tensor] = []
            for k in range(start, end):
                last = free[:, k] if index % 2 else xp.tanh(xp.clip(free[:, k], -_SURE, _SURE))
                part = [*(part if index % 2 else (a - last * b for a, b in zip(part, part[::-1], strict=True))), last]
            columns += part
        return xp.stack(columns, axis=1) if columns else free

    def _product(self, plain: Tensor, seasonal: Tensor) -> Tensor:
        """The coefficients of a lag polynomial times a seasonal one, each with a leading 1."""
        xp, last = self.xp, seasonal.shape[1] * self.period
        blank = xp.zeros((plain.shape[0], last + 1), plain)
        terms = [
            xp.concat([blank[:, :lag], blank[:, :1] + 1, plain, blank[:, : last - lag]], axis=1)
            for lag in range(0, last + 1, self.period or 1)
        ]
        return terms[0] + sum(seasonal[:, k, None] * term for k, term in enumerate(terms[1:]))

    def fit(self, tol: float) -> Tensor:
        xp, count = self.xp, sum(self.counts)
        unit, eps = identity(xp, count, self.values), xp.eps(self.values)
        nudge = eps ** (1 / 3) / 2
        stencil = xp.concat([0 * unit[:1], nudge * unit, -nudge * unit], axis=0)

        def step(best: Tensor, least: Tensor, move: Tensor) -> Round:
            """Try a move. If it is no worse, take it and plan the next from there, and else halve it."""
            innovations, log_root = self.filter(self.stationary(best + move + stencil))
            residuals = innovations * xp.exp(log_root)[:, None]
            slopes = (residuals[1 : count + 1] - residuals[count + 1 :]) / (2 * nudge)
            squares, gradient = xp.sum(residuals[0] ** 2), slopes @ residuals[0][:, None]
            planned = -solve_positive(xp, xp.inner(slopes, slopes) + squares / 1000 * unit, gradient)[:, 0]
            good = (squares <= least * (1 + 64 * eps)) & ~xp.any(xp.isnan(planned))
            planned = planned / xp.maximum(2 * xp.max(xp.abs(planned)), 1)
            state = xp.where(good, best + move, best), xp.where(good, squares, least), xp.where(good, planned, move / 2)
            return state, xp.max(xp.abs(state[2])) <= max(tol, eps**0.5 / 4)

        zero = xp.zeros((count,), self.values)
        return xp.until(200, step, (zero, self.values[0] * 0 + math.inf, zero))[0] if count else zero
