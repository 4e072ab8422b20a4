"""The series that asv tracks for every task. Each benchmark only reads its number from one shared measurement.

In every series up is worse, and NaN means that there was nothing to measure.
"""

import math
from typing import Any

from refbench.suite import backends
from refbench.suite.asv.measuring import Measured, device, discovered_columns, measure, version
from refbench.suite.catalogue import catalogue
from refbench.suite.results import Record
from refbench.suite.task import Task

_DTYPES = ["float32", "float64"]
_CEILING = 1e12
_LEAST_ERROR, _LEAST_BYTES = 0.1, 4e6
"""Below these, honest rounding and the allocator's moods would look like change."""


def _finite(value: float | None) -> float:
    """One infinite value makes `asv publish` use up all memory. A measured value that is no number is the worst."""
    return float(value) if value is not None and abs(value) < _CEILING else _CEILING


class Series:
    """The base of every task's benchmarks. They inherit one `setup_cache`, so asv calls it once."""

    task: Task
    param_names = ("backend", "device", "dtype")

    def setup_cache(self) -> Measured:
        return measure()

    def track_seconds_per_item(self, cache: Measured, *where: str) -> Any:
        record = self._workload(cache, where)
        if not (record and record.samples and record.items):
            return math.nan
        return {"samples": [_finite(seconds / record.items) for seconds in record.samples], "number": 1}

    def track_error(self, cache: Measured, *where: str) -> float:
        """The worst error over its limit, known faults aside."""
        ratios = [_finite(r.excess) for r in self._checked(cache, where) if r.status in ("pass", "fail")]
        return max(*ratios, _LEAST_ERROR) if ratios else math.nan

    def track_failure(self, cache: Measured, *where: str) -> float:
        """A shortened training is expected to fall short, so only its crash counts."""
        records = cache.cells.get((self.task.name, *where), [])
        if (self.task.name, where[0].split()[0]) in cache.broken:
            return 1.0
        failed = (r.status == "crash" if r.tier == "training" else r.failed for r in records)
        return float(any(failed)) if records else math.nan

    def track_not_passed(self, cache: Measured, *where: str) -> float:
        """It rises too when an upgrade brings a known fault, or stops supporting a case."""
        records = self._checked(cache, where)
        return float(sum(record.status != "pass" for record in records)) if records else math.nan

    def track_peak_memory(self, cache: Measured, *where: str) -> float:
        record = self._workload(cache, where)
        return max(_finite(record.call_bytes), _LEAST_BYTES) if record and record.call_bytes is not None else math.nan

    def quality(self, cache: Measured, *where: str) -> float:
        scored = (record for record in cache.cells.get((self.task.name, *where), []) if record.quality_metric)
        return next((_finite(record.quality) for record in scored), math.nan)

    def _checked(self, cache: Measured, where: tuple[str, ...]) -> list[Record]:
        return [record for record in cache.cells.get((self.task.name, *where), []) if record.tier != "training"]

    def _workload(self, cache: Measured, where: tuple[str, ...]) -> Record | None:
        return next((r for r in self._checked(cache, where) if r.case == self.task.workload.name), None)

    vars(setup_cache)["timeout"] = 6 * 3600
    vars(track_seconds_per_item)["unit"] = "seconds"
    vars(track_error)["unit"] = "error / limit"
    vars(track_failure)["unit"] = "failed"
    vars(track_not_passed)["unit"] = "cells"
    vars(track_peak_memory)["unit"] = "bytes"


def benchmarks() -> dict[str, type[Series]]:
    """A class for each task. All are always listed, since asv publishes only the series that it last discovered."""
    return {name: _series(task) for name, task in catalogue().items()}


def _series(task: Task) -> type[Series]:
    # asv passes parameters by their index, so these lists must not depend on what is installed.
    able = [f"{b.name} {b.modes[0]}" for b in map(backends.load, backends.BUILT_IN) if backends.kind(b, task)]
    members: dict[str, Any] = {
        "task": task,
        "params": [discovered_columns().get(task.name, able), [device()], _DTYPES],
        "version": version(task.workload),
    }

    def track_quality(self: Series, cache: Measured, *where: str) -> float:
        return self.quality(cache, *where)

    if task.quality:
        members |= {"track_quality": track_quality, "unit": task.quality.metric}
    elif task.recipes:
        vars(track_quality)["version"] = version(task.recipes[0])
        members |= {"track_quality": track_quality, "unit": task.recipes[0].metric}
    return type(task.name, (Series,), members)
