"""How near a matrix task comes to the fastest product that its device has shown."""

import math
from contextlib import suppress

import numpy as np

from refbench.adapters.backend import Unsupported
from refbench.suite import backends
from refbench.suite.judging.problem import Job, Problem
from refbench.suite.precision import PRECISIONS
from refbench.suite.running.bench import Bench
from refbench.suite.running.worker import Crash
from refbench.suite.selection import Cell

_LARGE = 1e8
"""Operations. A smaller call is mostly overhead."""


def operations(cell: Cell, problem: Problem) -> float | None:
    """Multiplications and additions in a call, by the plain formula. Each gradient costs as much as the output."""
    if not cell.task.terms:
        return None
    job = problem.job
    count = (
        2.0 * math.prod(job.shapes["output"]) * cell.task.terms(job.inputs, job.options) * (3 if job.cotangents else 1)
    )
    return count if count >= _LARGE else None


def peak(bench: Bench, device: str, dtype: str) -> float | None:
    """Operations per second in a large square product: the best of NumPy and of the run's own frameworks."""
    if (device, dtype) not in bench.peaks:
        on_cpu = device.startswith("cpu")
        size, rates = 1024 if on_cpu else 8192, [0.0]
        a = PRECISIONS[dtype].round(np.random.default_rng(0).standard_normal((size, size), np.float32))
        job = Job("matmul", dtype, {"a": a, "b": a}, {}, shapes={"output": a.shape})
        workers = {name: worker for name, worker in bench.on(device).items() if name in backends.BUILT_IN}
        with bench.yardstick() as numpy:
            for name, worker in ({backends.BASELINE: numpy} if on_cpu else {}).items() | workers.items():
                backend = backends.load(name)
                if "matmul" in backend.entries and dtype in backend.dtypes:
                    bench.freeze()
                    with suppress(Crash, Unsupported):
                        worker.request("prepare", job, backend.modes[0])
                        rates += [2 * size**3 / worker.request("time", backend.modes[0], 0.02) for _ in range(5)]
                    worker.freeze()
        bench.peaks[device, dtype] = max(rates) or None
    return bench.peaks[device, dtype]
