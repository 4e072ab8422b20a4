"""Boosted trees."""

import json
from typing import Any

import numpy as np
from xgboost import XGBClassifier, XGBRegressor

from refbench.adapters.backend import Tensor
from refbench.adapters.estimators import deferred
from refbench.adapters.fitted_trees import PARTS, Split, breadth_first, stacked
from refbench.adapters.trees import Tree


def histogram_boosting(
    x: Tensor, y: Tensor, queries: Tensor, *, trees: int, depth: int, min_weight: float, learning_rate: float, l2: float
) -> Tree:
    model = (XGBRegressor if y.dtype.kind == "f" else XGBClassifier)(
        n_estimators=trees, max_depth=depth, min_child_weight=min_weight, learning_rate=learning_rate, reg_lambda=l2
    ).fit(x, y)

    def read() -> Tree:
        dumps = model.get_booster().get_dump(dump_format="json")
        return stacked(breadth_first(json.loads(dump), _visit, x, depth) for dump in dumps)

    return deferred(PARTS, read) | {"predictions": model.predict(queries, output_margin=True)}


def _visit(node: dict[str, Any]) -> Split | float:
    if "leaf" in node:
        return float(node["leaf"])
    # XGBoost goes left only below its condition.
    return Split(int(node["split"][1:]), np.nextafter(node["split_condition"], -np.inf), *node["children"])
