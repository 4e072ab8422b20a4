"""Models of a time series."""

from functools import partial

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.classical import sarima as model
from refbench.suite import datasets
from refbench.suite.cases import Case, Draw
from refbench.suite.invariants import optima
from refbench.suite.stress import stressed
from refbench.suite.tables.records import on_tables
from refbench.suite.task import Quality

_WEEKLY = {"order": (1, 0, 0), "seasonal": (0, 1, 1, 7), "from_zero": True}


def _process(draw: Draw, ar: tuple[float, ...], ma: tuple[float, ...], length: int = 120) -> Tree:
    """The coefficients are those of the whole lag polynomials, differencing included, from lag 1."""
    values = np.convolve(draw.normal(length + 50 + len(ma)), (1, *ma), "valid")
    for t in range(len(ar), len(values)):
        values[t] += values[t - len(ar) : t] @ ar[::-1]
    return {"series": values[50:]}


def _scan_line() -> np.ndarray:
    """No series is bundled, so a row of the photo's brightness stands in for one."""
    return np.asarray(datasets.photo()[300, :207].mean(1))


def _rail(draw: Draw) -> Tree:
    data = datasets.ridership()
    return {
        "series": data["rail"][
            (data["date"] >= np.datetime64("2019-01-01")) & (data["date"] < np.datetime64("2019-06-01"))
        ]
    }


_arma = partial(_process, ar=(0.6,), ma=(0.4,))
_seasonal = partial(_process, ar=(0.5, 0, 0, 1, -0.5), ma=(0, 0, 0, -0.5))
_airline = partial(_process, ar=(1, 0, 0, 1, -1), ma=(-0.4, 0, 0, -0.6, 0.24))

sarima = on_tables(
    model.sarima,
    (
        *stressed(Case("arma", _arma), "series", only="offset tiny strided"),
        Case("arima", partial(_process, ar=(1.5, -0.8, 0.3), ma=()), {"order": (2, 1, 0), "horizon": 5}),
        *stressed(
            Case("seasonal", _seasonal, {"order": (1, 0, 0), "seasonal": (0, 1, 1, 4), "horizon": 9}),
            "series",
            only="offset",
        ),
        Case("airline", _airline, {"order": (0, 1, 1), "seasonal": (0, 1, 1, 4), "horizon": 6}),
        Case(
            "two_cycles",
            partial(_process, ar=(0.6, 0, 0, 0.5, -0.3), ma=()),
            {"order": (1, 0, 0), "seasonal": (1, 0, 0, 4)},
        ),
        Case("random_walk", partial(_process, ar=(1.0,), ma=(0.4,)), tier="stress"),
        Case("from_zero", _seasonal, {"order": (1, 0, 0), "seasonal": (0, 1, 1, 4), "from_zero": True}),
        Case("large", partial(_arma, length=1000), items=1000, slow=True),
        Case("ridership", _rail, _WEEKLY, items=151, download=True),
    ),
    Quality(
        "RMSE of the next 7 pixels of a photo's row",
        Case("photo", lambda draw: {"series": _scan_line()[:200]}, {"order": (2, 0, 0), "horizon": 7}, items=200),
        lambda fitted: float(np.sqrt(np.mean(np.square(fitted["forecast"] - _scan_line()[200:])))),
    ),
    axes={"series": "values"},
    invariants=optima.likelihood,
)
