"""Boosted trees."""

import math
from functools import partial
from typing import Any

from lightgbm import LGBMClassifier, LGBMRegressor

from refbench.adapters.backend import Tensor
from refbench.adapters.estimators import deferred
from refbench.adapters.fitted_trees import PARTS, Split, breadth_first, stacked
from refbench.adapters.trees import Tree


def histogram_boosting(
    x: Tensor, y: Tensor, queries: Tensor, *, trees: int, depth: int, min_weight: float, learning_rate: float, l2: float
) -> Tree:
    # With room for every leaf, growing the best leaf first ends in the same tree as growing by levels.
    model = (LGBMRegressor if y.dtype.kind == "f" else LGBMClassifier)(
        n_estimators=trees,
        max_depth=depth,
        num_leaves=2**depth,
        min_child_weight=min_weight,
        min_child_samples=0,
        min_data_in_bin=1,
        learning_rate=learning_rate,
        reg_lambda=l2,
        verbose=-1,
        n_jobs=0,  # OpenMP's setting, as for the other backends
    ).fit(x, y)

    def read() -> Tree:
        mean = float(y.mean(dtype=float))
        start = mean if y.dtype.kind == "f" else math.log(mean / (1 - mean))  # which is added to the first tree
        return stacked(
            breadth_first(tree["tree_structure"], partial(_visit, start * (index == 0)), x, depth)
            for index, tree in enumerate(model.booster_.dump_model()["tree_info"])
        )

    return deferred(PARTS, read) | {"predictions": model.predict(queries, raw_score=True)}


def _visit(start: float, node: dict[str, Any]) -> Split | float:
    if "leaf_value" in node:
        return float(node["leaf_value"] - start)
    return Split(node["split_feature"], node["threshold"], node["left_child"], node["right_child"])
