"""XGBoost, through its estimators. It keeps targets and gradients in float32, so that is its only dtype."""

from refbench.adapters import tables
from refbench.adapters.backend import Backend

BACKEND = Backend(
    name="xgboost",
    runtime="refbench.adapters.estimators:EstimatorRuntime",
    entries=tables.entries(f"{__name__}.native"),
    dtypes=("float32",),
    packages={"xgboost": "xgboost"},
    faults=tables.faults(f"{__name__}.faults"),
)
