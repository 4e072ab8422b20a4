"""The record of a network's task, and its cases."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree, tree_map
from refbench.reference.models.network import Network, row, trained
from refbench.suite.cases import Builder, Case, Draw
from refbench.suite.judging import slices
from refbench.suite.precision import WIDE_DTYPES
from refbench.suite.restarts import with_restarts
from refbench.suite.task import Task
from refbench.suite.training.recipe import Recipe

MOMENTUM = {"learning_rate": 0.05, "momentum": 0.9}
ADAM = {"optimizer": "adam", "learning_rate": 0.002}
STEPS = 5


def network_task(network: Network, ops: str, cases: Iterable[Case], *recipes: Recipe, **more: Any) -> Task:
    return Task(
        trained(network),
        tuple(cases),
        integers=more.pop("integers", ("labels",)),
        slices=slices.steps,
        settle=partial(with_restarts, network),
        driver="network",
        network=network,
        ops=(*ops.split(), "sgd", "adam"),
        recipes=recipes,
        dtypes=WIDE_DTYPES,
        **more,
    )


def run_of(
    name: str,
    model: Builder,
    data: Callable[..., Tree],
    options: Mapping[str, Any],
    batch: int,
    steps: int = STEPS,
    **more: Any,
) -> Case:
    """Training steps. `model(draw)` gives the `weights` and any `state`, and `data(draw, batch)` one step's arrays.

    A model whose state has a row for each example also takes `batch`.
    """

    def build(draw: Draw, model: Builder, data: Callable[..., Tree], batch: int, steps: int) -> Tree:
        batches = [data(draw, batch) for _ in range(steps)]
        per_example = {"batch": batch} if "batch" in signature(model).parameters else {}
        return model(draw, **per_example) | dict(tree_map(lambda *each: np.stack(each), *batches))

    return Case(name, partial(build, model=model, data=data, batch=batch, steps=steps), options, **more)


def sizes(
    model: Builder,
    data: Callable[..., Tree],
    options: Mapping[str, Any],
    *,
    large: tuple[Builder, Callable[..., Tree], int],
    predict: bool = True,
    **large_options: Any,
) -> list[Case]:
    """The usual cases: the real architecture at a small size, its prediction, and a realistic size to time."""
    small = run_of("small", model, data, options, 8, items=8)
    realistic = run_of("large", *large[:2], {**options, **large_options}, large[2], steps=2, items=large[2], slow=True)
    return [small, *([prediction("predict", small)] if predict else []), realistic]


def prediction(name: str, training: Case, noise: Callable[[Draw], Any] | None = None, **options: Any) -> Case:
    """The first batch of a training case, predicted from its starting weights."""

    def build(draw: Draw) -> Tree:
        inputs = training.build(draw)
        given = {"weights": inputs["weights"], "x": row(inputs["x"], 0)} | ({"noise": noise(draw)} if noise else {})
        statistics = {
            part: value for part, value in inputs.get("state", {}).items() if part.endswith(("mean", "variance"))
        }
        return given | ({"state": statistics} if statistics else {})

    wiring = {key: value for key, value in training.options.items() if key not in (*ADAM, *MOMENTUM)}
    return Case(name, build, {**wiring, "predict": True, **options})


def sampling(name: str, model: Builder, latents: Callable[[Draw, int], Any], batch: int = 8, **options: Any) -> Case:
    """A prediction from other inputs than the network trains on."""
    return Case(name, lambda draw: model(draw) | {"x": latents(draw, batch)}, {"predict": True, **options})


def noisy(data: Callable[..., Tree], noise: Callable[[Draw, int], Any]) -> Callable[..., Tree]:
    return lambda draw, batch: data(draw, batch) | {"noise": noise(draw, batch)}
