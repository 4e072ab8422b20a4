"""Carries out the trainings of a plan, one at a time."""

from pathlib import Path
from typing import Any

from refbench.adapters.backend import Unsupported
from refbench.suite.judging.verdict import Verdict
from refbench.suite.results import Record, Run
from refbench.suite.running.bench import record
from refbench.suite.running.runner import Observer, opened
from refbench.suite.running.tuning import tuned
from refbench.suite.running.worker import Crash, Worker
from refbench.suite.selection import Cell, Plan


def train_all(plan: Plan, folder: Path | None, resume: bool, observer: Observer) -> Run:
    """Each gets a new process, so that its compilation and its peak of memory are its own."""
    with opened(plan, folder, resume, observer) as (run, bench, cells):
        cells = [tuned(bench, cell, lambda text: observer.part_done(0, text)) for cell in cells]
        bench.stop()
        for cell in cells:
            with bench.worker(cell).twin() as worker:
                finished = _train(worker, cell, plan.request.steps, observer)
            run.add(finished)
            observer.finished_cell(finished)
        return run


def _train(worker: Worker, cell: Cell, steps: int | None, observer: Observer) -> Record:
    label = f"{cell.task.name}/{cell.case.name} on {cell.backend.name}"
    observer.part_done(0, label)
    try:
        worker.request("begin_training", cell.task.name, cell.case.name, cell.word, cell.dtype, cell.seed, steps)
        while point := worker.request("train"):
            observer.part_done(point["share"], f"{label}: step {point['step']:,}, validation {point['validation']:.4g}")
        measured = worker.request("end_training")
    except Unsupported as refusal:
        return record(cell, Verdict("unsupported", str(refusal)))
    except Crash as crash:
        return record(cell, Verdict("crash", str(crash)))
    return record(
        cell, _verdict(measured, shortened=bool(steps and steps < getattr(cell.case, "steps", 0))), **measured
    )


def _verdict(measured: dict[str, Any], shortened: bool) -> Verdict:
    score, target, baseline = measured["quality"], measured["target"], measured["baseline"]
    if score != score:
        return Verdict("fail", "its predictions are not finite")
    if score < baseline and (target is None or score <= target):
        return Verdict("pass")
    goal = f"the target is {target:.5g}" if score < baseline else f"{measured['baseline_name']} has {baseline:.5g}"
    reason = f"{measured['quality_metric']} is {score:.5g}, and {goal}"
    return (
        Verdict("inconclusive", f"with fewer steps than the case has, {reason}")
        if shortened
        else Verdict("fail", reason)
    )
