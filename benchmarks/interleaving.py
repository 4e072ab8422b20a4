"""What the benchmarks share: taking turns within one process, and running the command."""

import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from refbench.suite import backends, machine
from refbench.suite.catalogue import find
from refbench.suite.judging.problem import Job
from refbench.suite.judging.remembered import remembered
from refbench.suite.precision import PRECISIONS
from refbench.suite.results import Run
from refbench.suite.running.interpreter import Interpreter

Timed = tuple[Callable[[], object], int]
"""A call, and how many steps it takes."""


def ratio(a: Timed, b: Timed, rounds: int, block: float) -> tuple[float, float]:
    """The median of a's time for a step over b's, in blocks of random order, and b's time."""
    times: tuple[list[float], list[float]] = [], []
    for _ in range(rounds):
        for side in random.sample(range(2), 2):
            (call, steps), calls, start = (a, b)[side], 0, time.perf_counter()
            while (spent := time.perf_counter() - start) < block:
                call()
                calls += 1
            times[side].append(spent / calls / steps)
    return statistics.median(x / y for x, y in zip(*times, strict=True)), statistics.median(times[1])


def job_for(backend: str, what: str) -> Job:
    task = find(what.partition("/")[0])
    conventions = backends.conventions(backends.load(backend), task)
    return remembered(task, task.case(what.partition("/")[2]), PRECISIONS["float32"], conventions).job


def stored(folder: Path, *arguments: str) -> Run:
    """`refbench run` in float32, unless the folder holds it already."""
    if not folder.exists():
        command = [sys.executable, "-m", "refbench.suite", "run", *arguments, "--dtype=float32", "--out", str(folder)]
        subprocess.run(command, check=True)
    return Run.read(folder)


def as_a_worker(*arguments: str) -> None:
    """This script again, with a worker's threads and allocator."""
    variables = Interpreter().environment(machine.threads())
    subprocess.run([sys.executable, sys.argv[0], "--inside", *arguments], env=variables, check=True)
