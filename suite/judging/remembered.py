"""Posed problems on disk, by the content of their inputs and of the code that posed them."""

import hashlib
import io
import json
import time
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from refbench.adapters.trees import flatten, tree_map
from refbench.reference.arrays import Array
from refbench.suite import caches
from refbench.suite.cases import Case
from refbench.suite.judging.posing import draw_job, pose, view_of
from refbench.suite.judging.problem import Job, Problem
from refbench.suite.precision import FLOAT64, Precision
from refbench.suite.task import Task

_SLOWEST_RATE, _LEAST_SECONDS, _MOST_BYTES = 2e7, 0.01, 2e8
"""An entry must save a second for so many bytes, and this much at least."""


def remembered(task: Task, case: Case, precision: Precision, conventions: Mapping[str, Any]) -> Problem:
    """As `pose`, for a task of the catalogue."""
    if case.judging:  # its view is code, which no file holds
        return pose(task, case, precision, conventions)
    job, content = draw_job(task, case, precision)[0], hashlib.sha256()
    for name, array in flatten(job.inputs).items():
        content.update(repr((name, array.shape, array.dtype.name)).encode() + array.tobytes())
    path = caches.entry("answers", (task.name, task.wrt, case.name, precision.name, conventions, content.hexdigest()))
    with suppress(OSError, ValueError, KeyError, RuntimeError, EOFError, zipfile.BadZipFile):
        problem = _read(path, job)
        options = {**task.defaults, **conventions, **case.options}
        with np.errstate(all="ignore"):
            return replace(problem, view=view_of(task, tree_map(FLOAT64.round, problem.job.inputs), options))
    start = time.perf_counter()
    problem = pose(task, case, precision, conventions)
    if (seconds := time.perf_counter() - start) > _LEAST_SECONDS:
        _write(path, problem, job, min(seconds * _SLOWEST_RATE, _MOST_BYTES))
    return problem


def _write(path: Path, problem: Problem, drawn: Job, room: float) -> None:
    """A zip file, for its checksums, with each distinct array once. Inputs that are as drawn are only named."""
    job, parts = problem.job, dict[bytes, int]()
    given = {array.tobytes(): name for name, array in flatten(drawn.inputs).items()}

    def described(array: Array) -> list[Any]:
        content = array.tobytes()
        return [given.get(content) or parts.setdefault(content, len(parts)), array.dtype.name, array.shape]

    trees = job.inputs, job.cotangents, problem.reference, problem.truth, problem.units
    index = json.dumps([path.name, job.hints, job.shapes, [tree_map(described, tree) for tree in trees]], default=repr)
    if sum(map(len, parts)) > room or json.loads(index)[1] != job.hints:
        return
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("index", index)
        for content, number in parts.items():
            archive.writestr(str(number), content)
    caches.store(path, file.getbuffer())


def _read(path: Path, drawn: Job) -> Problem:
    with zipfile.ZipFile(path) as archive:
        name, hints, shapes, trees = json.loads(archive.read("index"))
        if name != path.name:
            raise ValueError("it is another case's")
        given = flatten(drawn.inputs)

        def array(description: list[Any]) -> Array:
            part, dtype, shape = description
            content = given[part].tobytes() if isinstance(part, str) else archive.read(str(part))
            return np.frombuffer(content, dtype).reshape(shape).copy()

        inputs, cotangents, reference, truth, units = (tree_map(array, tree) for tree in trees)
    job = replace(drawn, inputs=inputs, cotangents=cotangents, hints=hints, shapes=tree_map(tuple, shapes))
    return Problem(job, reference, truth, units)
