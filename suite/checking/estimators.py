"""An estimator in scikit-learn's style, as the function that a fitting task expects."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from refbench.adapters.backend import Unsupported
from refbench.adapters.estimators import as_array
from refbench.adapters.sklearn import BACKEND as SKLEARN
from refbench.adapters.trees import Tree, tree_map
from refbench.reference.arrays import Array
from refbench.suite.task import Task
from refbench.suite.usage import UsageError


def _linear(model: Any, x: Array, y: Array) -> Tree:
    model.fit(x, y)
    return {"coef": model.coef_, "intercept": model.intercept_}


def _predictor(model: Any, x: Array, y: Array, queries: Array) -> Array:
    _require_kind(model, y)
    model.fit(x, y)
    return model.predict(queries)


def _require_kind(model: Any, y: Array) -> None:
    from sklearn.base import is_classifier

    # Without scikit-learn's tags, a classifier is known by what it can do.
    classifies = is_classifier(model) if hasattr(model, "__sklearn_tags__") else hasattr(model, "predict_proba")
    if classifies != np.issubdtype(y.dtype, np.integer):
        raise Unsupported(f"the estimator is {'a' if classifies else 'not a'} classifier")


def _clusters(model: Any, x: Array, centres: Array, *, queries: Array | None) -> Tree:
    vars(model).update(n_clusters=len(centres), init=centres, n_init=1, tol=0)
    model.fit(x)
    fitted = {"centres": model.cluster_centers_, "labels": model.labels_, "inertia": model.inertia_}
    return fitted if queries is None else fitted | {"predictions": model.predict(queries)}


_FITS: dict[str, tuple[Callable[..., Any], dict[str, str]]] = {
    "linear_regression": (_linear, {"fit_intercept": "fit_intercept"}),
    "knn": (_predictor, {"k": "n_neighbors"}),
    "kmeans": (_clusters, {"steps": "max_iter"}),
}
"""For each task: how to fit and read a model, and scikit-learn's names for its options."""
_OPTIONAL = "tol", "max_iter", "random_state"
"""Settings that an estimator need not have."""


def as_function(task: Task, estimator: Any) -> Callable[..., Any]:
    """Each call fits a fresh copy. The function names those options that the estimator has as attributes."""
    from sklearn.base import clone

    model = estimator() if isinstance(estimator, type) else estimator
    if task.name not in _FITS:
        return _in_place_of_sklearns(task, model)
    fit, names = _FITS[task.name]
    names = {option: name for option, name in names.items() if hasattr(model, name)}

    def function(*arrays: Array, **options: Any) -> Any:
        fresh = clone(model, safe=False)
        for option in names.keys() & options.keys():
            setattr(fresh, names[option], options.pop(option))
        return fit(fresh, *arrays, **options)

    # With no defaults: an estimator's own settings are its maker's choice, and need not be the reference's.
    keywords = [inspect.Parameter(option, inspect.Parameter.KEYWORD_ONLY) for option in names]
    vars(function)["__signature__"] = inspect.Signature(
        [*list(inspect.signature(fit).parameters.values())[1:], *keywords]
    )
    return function


def _in_place_of_sklearns(task: Task, model: Any) -> Callable[..., Any]:
    """scikit-learn's entry, with a copy of `model` wherever it would build its own estimator."""
    from sklearn.base import clone

    entries = {name: entry.load() for name, entry in SKLEARN.entries.items()}
    able = [name for name, entry in entries.items() if "estimator" in inspect.signature(entry).parameters]
    if task.name not in able:
        others = ", ".join(sorted([*_FITS, *able]))
        raise UsageError(f"{task.name} takes a function. The tasks that take an estimator are {others}.")
    entry, parameters = entries[task.name], dict(inspect.signature(entries[task.name]).parameters)

    def build(**settings: Any) -> Any:
        if lacking := [name for name in settings if not hasattr(model, name) and name not in _OPTIONAL]:
            raise Unsupported(f"the estimator has no attribute {lacking[0]!r}")
        fresh = clone(model, safe=False)
        vars(fresh).update({name: value for name, value in settings.items() if hasattr(model, name)})
        return fresh

    def function(*arrays: Array, **options: Any) -> Any:
        if inspect.signature(entry).parameters["estimator"].default is None:  # it serves classes and quantities
            _require_kind(model, arrays[1])
        return tree_map(lambda y: as_array(y, arrays[0].dtype), entry(*arrays, **options, estimator=build))

    del parameters["estimator"]
    vars(function)["__signature__"] = inspect.Signature(list(parameters.values()))
    return function
