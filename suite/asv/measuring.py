"""Measures what asv has selected, with one `refbench run`, and one short `refbench train` for networks' quality."""

import json
import os
import subprocess
import sys
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from refbench.suite import backends
from refbench.suite.cases import Case
from refbench.suite.catalogue import catalogue
from refbench.suite.results import Record, Run
from refbench.suite.summary import grouped
from refbench.suite.task import Task

SELECTION = "REFBENCH_ASV_SELECTION"
"""The variable in which the plugin passes a Selection, since asv does not tell `setup_cache` what is wanted."""
TRAINING_STEPS = 40


class Selection(TypedDict):
    versions: dict[str, str]
    """Of each selected task's workload, under which asv will store its results."""
    columns: dict[str, list[str]]
    scored: list[str]
    backends: list[str]
    dtypes: list[str]


@dataclass(frozen=True)
class Measured:
    cells: dict[tuple[str, ...], list[Record]]
    """By task, backend and mode, device, and dtype."""
    broken: frozenset[tuple[str, str]] = frozenset()
    """The tasks and installed backends of a run that did not reach its end."""


def device() -> str:
    return os.environ.get("REFBENCH_ASV_DEVICE", "cpu")


def discovered_columns() -> dict[str, list[str]]:
    """Each selected task's backends and modes as asv knows them. Another commit's own list may be shorter."""
    return dict(json.loads(os.environ.get(SELECTION) or "{}").get("columns", {}))


def version(case: Case) -> str:
    """asv drops a series' history when its version changes, which should be when the work does."""
    sizes = {name: value for name, value in getattr(case.build, "keywords", {}).items() if not callable(value)}
    return f"{zlib.crc32(repr((case.name, case.items, case.options, sizes)).encode()):x}"


def measure() -> Measured:
    """In a range, a commit whose workload differs from the one that asv discovered is left unmeasured."""
    wanted: Selection = json.loads(os.environ[SELECTION])
    tasks = [task for name, task in catalogue().items() if wanted["versions"].get(name) == version(task.workload)]
    able = [
        b for b in map(backends.load, wanted["backends"]) if not backends.install_command(b) and device() in b.devices
    ]

    def flags(tasks: list[Task], dtypes: list[str], leave_out: str = "") -> list[str]:
        names = [
            b.name
            for b in able
            if b.name != leave_out and any(backends.kind(b, t) and {*t.dtypes} & {*b.dtypes} & {*dtypes} for t in tasks)
        ]
        chosen = [*(t.name for t in tasks), *(f"--backend={n}" for n in names), *(f"--dtype={d}" for d in dtypes)]
        return [*chosen, f"--device={device()}"] if names else []

    records, complete = _refbench("run", flags(tasks, wanted["dtypes"]))
    learners = [task for task in tasks if task.name in wanted["scored"] and not task.quality]
    trained, taught = _refbench("train", flags(learners, ["float32"], backends.BASELINE), f"--steps={TRAINING_STEPS}")
    broken = frozenset((t.name, b.name) for t in (tasks if not complete else [] if taught else learners) for b in able)
    return Measured(grouped(records + trained, lambda r: (r.task, f"{r.backend} {r.mode}", r.device, r.dtype)), broken)


def _refbench(command: str, chosen: list[str], *more: str) -> tuple[list[Record], bool]:
    """The records, and whether they are all there."""
    if not chosen:
        return [], True
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-P", "-m", "refbench.suite", command, *chosen, *more, "--out", folder], check=False
        )
        if not Path(folder, "run.json").exists():
            return [], False
        run = Run.read(Path(folder))
        return run.records, run.complete
