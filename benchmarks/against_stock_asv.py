"""How much faster our `asv run` is than asv as it comes, which starts a process for each cell of each series.

Usage: python benchmarks/against_stock_asv.py [TASK...]

Both track the same five series of the same float32 cells, and sample each time for 9 x 15 ms. Ours runs before and
after the stock one, with an empty cache.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STOCK = """
import time

from refbench.adapters.backend import Unsupported
from refbench.suite import backends, machine
from refbench.suite.catalogue import find
from refbench.suite.judging.posing import pose
from refbench.suite.judging.verdict import judge
from refbench.suite.precision import PRECISIONS
from refbench.suite.running.execution import Executor


def _prepare(executor, task, case):
    problem = pose(task, case, PRECISIONS["float32"], backends.conventions(executor.backend, task))
    return problem, executor.prepare(problem.job, executor.backend.modes[0])


class Calls:
    params = [{tasks}, ["torch", "tensorflow", "jax"]]
    rounds, repeat, number, warmup_time, timeout, call = 1, 9, 1, 0, 600, None

    def setup(self, task, backend):
        if not self.call:
            executor = Executor(backends.load(backend), "cpu", machine.threads())
            self.call = _prepare(executor, find(task), find(task).workload)[1].call

    def time_block(self, *_):
        start = time.perf_counter()
        while time.perf_counter() - start < 0.015:
            self.call()

    def peakmem_call(self, *_):
        self.call()


def _verdicts(task, backend):
    executor, verdicts = Executor(backends.load(backend), "cpu", machine.threads()), []
    for case in find(task).cases:
        if case.tier != "extreme" and not case.on_request:
            try:
                problem, prepared = _prepare(executor, find(task), case)
            except Unsupported:
                continue
            verdicts.append(judge(problem, prepared.answer))
    return verdicts


class Checks:
    params, timeout = Calls.params, 600

    def track_error(self, *cell):
        return min(max(verdict.error or 0 for verdict in _verdicts(*cell)), 1e12)

    def track_failure(self, *cell):
        return int(any(verdict.status == "fail" for verdict in _verdicts(*cell)))

    def track_not_passed(self, *cell):
        return sum(verdict.status != "pass" for verdict in _verdicts(*cell))
"""


def timed(folder: Path, *arguments: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        start, variables = time.perf_counter(), os.environ | {"REFBENCH_CACHE": cache, "HOME": str(folder)}
        subprocess.run([sys.executable, "-m", "asv", *arguments], cwd=folder, env=variables, check=True)
        return time.perf_counter() - start


def main(tasks: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        ours, stock = Path(scratch, "ours"), Path(scratch, "stock")
        subprocess.run(["git", "clone", "-q", ROOT, ours], check=True)
        (stock / "benchmarks").mkdir(parents=True)
        (stock / "benchmarks" / "__init__.py").write_text(STOCK.format(tasks=tasks))
        settings = {"version": 1, "repo": str(ours), "branches": ["HEAD"], "environment_type": "existing"}
        (stock / "asv.conf.json").write_text(json.dumps(settings))
        chosen = rf"--bench=\.({'|'.join(tasks)})\.track_.*(torch|tensorflow|jax) .*float32"
        before = timed(ours, "run", chosen)
        timed(stock, "machine", "--yes", "--machine=stock")
        calls, errors = (timed(stock, "run", "--python=same", "-mstock", f"-b{name}") for name in ("Calls", "Checks"))
        after = timed(ours, "run", chosen)
    own = (before + after) / 2
    print(f"{(calls + errors) / own:.1f}x: stock {calls:.0f} + {errors:.0f} s, ours {before:.0f} s and {after:.0f} s")


if __name__ == "__main__":
    main(sys.argv[1:] or ["relu", "softmax", "dense", "layer_norm", "cross_entropy", "adam"])
