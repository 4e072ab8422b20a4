"""One training, inside a worker."""

import inspect
import time
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree, tree_map
from refbench.reference.models.network import count, row
from refbench.suite import machine
from refbench.suite.cases import Draw
from refbench.suite.judging.problem import Job
from refbench.suite.precision import PRECISIONS
from refbench.suite.running.execution import Executor
from refbench.suite.running.wiring import Stepper, learner, predictor
from refbench.suite.setting import Setting
from refbench.suite.task import Task, named
from refbench.suite.training.recipe import Lesson

_AHEAD = 50
"""Batches that are made while the clock stands still."""
_EXAMPLES = 250
"""Predicted at once."""


class Training:
    """The clock runs while batches go to the device and steps are taken. The first step, which compiles, is apart."""

    def __init__(
        self, executor: Executor, task: Task, recipe: str, word: str, dtype: str, seed: int, steps: int | None
    ):
        setting = Setting.of(executor.backend, word)
        self._task, self._mode, self._runtime = task, setting.mode, executor.runtime
        self._recipe, self._precision = next(r for r in task.recipes if r.name == recipe), PRECISIONS[dtype]
        build: Any = self._recipe.build
        self._lesson: Lesson = build(Draw(np.random.default_rng(seed), self._precision))
        self._options, first = {**task.defaults, **self._recipe.options}, self._lesson.batch(0)
        self._entries = executor.bind(task, Job(task.name, dtype, {}, self._recipe.options), setting.entries)
        self._eager_is_usual = executor.backend.modes[0] == "eager"
        executor.settle_on(dtype)
        further = [name for name in first if name != "x"] + ["state"] * bool(self._lesson.state)
        optimizer, loss = learner(task, self._options, self._entries, self._runtime.xp, further)
        self._trainer = self._runtime.trainer(
            optimizer, self._native(self._lesson.weights), loss, setting.mode, **setting.trainer
        )
        self._step = Stepper(self._trainer, self._native(self._lesson.state))
        self._planned = steps or self._recipe.steps
        self._first_seconds = self._take(0, [first])[0]
        self._stops = pairwise(
            [1, *np.unique(np.linspace(0, self._planned, self._recipe.looks + 1)[1:].round().clip(1))]
        )
        self._seconds, self._curve, self._predictors = 0.0, list[Tree](), dict[str, Any]()
        self._best: tuple[int, Tree, Tree] | None = None

    def advance(self) -> dict[str, Any] | None:
        """Train until the next look at the validation set, and return its point of the curve, or None at the end."""
        patience = self._recipe.patience
        if not (span := next(self._stops, None)) or (
            patience and self._best and len(self._curve) - self._best[0] >= patience
        ):
            return None
        (start, end), losses = map(int, span), list[float]()
        for step in range(start, end, _AHEAD):
            seconds, taken = self._take(
                step, [self._lesson.batch(self._place(s)) for s in range(step, min(step + _AHEAD, end))]
            )
            self._seconds, losses = self._seconds + seconds, losses + taken
        score = self._score(*self._lesson.validation)
        if patience and all(score < point["validation"] for point in self._curve):
            self._best = len(self._curve) + 1, self._host(self._trainer.weights()), self._host(self._step.state)
        loss = float(np.mean(losses)) if losses else None
        self._curve.append({"step": end, "seconds": self._seconds, "loss": loss, "validation": score})
        return self._curve[-1] | {"share": end / self._planned}

    def finish(self) -> dict[str, Any]:
        """The fields of its record. Only now is the test set seen."""
        if self._best:
            self._trainer.assign(self._native(self._best[1]))
            self._step.state = self._native(self._best[2])
        lesson, target = self._lesson, self._recipe.target
        reached = (point["seconds"] for point in self._curve if target is not None and point["validation"] <= target)
        return {
            "quality": self._score(*lesson.test),
            "quality_metric": self._recipe.metric,
            "target": target,
            "baseline_name": lesson.baseline[0],
            "baseline": float(lesson.baseline[1]),
            "steps": self._curve[-1]["step"],
            "curve": self._curve,
            "first_call_seconds": self._first_seconds,
            "training_seconds": self._seconds,
            "seconds_to_target": next(reached, None),
            "peak_bytes": machine.peak_bytes(),
            "outputs": lesson.show(self._predict) if lesson.show else None,
            "data": lesson.data,
        }

    def _place(self, step: int) -> int:
        """In the recipe, whose schedule and phases stretch to any other number of steps."""
        return step * self._recipe.steps // self._planned

    def _take(self, first: int, batches: list[Tree]) -> tuple[float, list[float]]:
        """The seconds that these steps took, and their losses."""
        rounded, rate = [tree_map(self._precision.round, batch) for batch in batches], self._recipe.rate
        start, losses = time.perf_counter(), []
        for step, batch in enumerate(rounded, first):
            given = tree_map(self._runtime.to_native, batch).values()
            losses.append(
                self._step(rate(self._place(step)) if rate else self._options["learning_rate"], *given)["loss"]
            )
        self._runtime.wait((losses[-1], self._trainer.weights()))
        return time.perf_counter() - start, [float(self._runtime.to_numpy(loss)) for loss in losses]

    def _score(self, x: Any, truth: Any) -> float:
        parts = [self._predict(row(x, slice(start, start + _EXAMPLES))) for start in range(0, count(x), _EXAMPLES)]
        predictions = tree_map(lambda *each: np.concatenate(each), *parts)
        finite = all(np.isfinite(y).all() for y in named(predictions).values())
        return float(self._lesson.score(predictions, truth)) if finite else np.nan

    def _predict(self, x: Any, noise: Any = None, **options: Any) -> Any:
        """It is not timed. Where it can be eager it is, since in torch compiling it would drop the compiled step."""
        # One for each shape, since a tf.function may build its layers only in its first trace.
        if (key := repr((options, tree_map(np.shape, x), noise is None))) not in self._predictors:
            predict = predictor(self._task, self._options | options, self._entries, self._runtime.xp)
            mode = "eager" if self._eager_is_usual else self._mode
            self._predictors[key] = predict, self._runtime.compile(partial(_by_name, predict), mode)
        predict, compiled = self._predictors[key]
        given = {"weights": self._trainer.weights(), "x": self._native(x)}
        given |= {} if noise is None else {"noise": self._native(noise)}
        given |= {"state": self._step.state} if "state" in inspect.signature(predict).parameters else {}
        return self._host(compiled(given))

    def _native(self, tree: Any) -> Any:
        return tree_map(lambda array: self._runtime.to_native(self._precision.round(array)), tree)

    def _host(self, tree: Any) -> Any:
        return tree_map(self._runtime.to_numpy, tree)


def _by_name(function: Any, arguments: Tree) -> Any:
    return function(**arguments)
