"""A cell's time through refbench's adapter, over that of the same work written by hand.

Usage: python benchmarks/adapter_overhead.py [BACKEND...]

Both are built anew three times, since where arrays happen to lie changes a time. The median of the three is printed.
"""

import statistics
import sys

import by_hand
from interleaving import as_a_worker, job_for, ratio

from refbench.suite import backends, machine
from refbench.suite.running.execution import Executor

CASES = "dense/batch", "conv2d/batch", "layer_norm/size_4096", "lstm/batch", "mlp/batch=1000,steps=2"


def compare(name: str) -> None:
    backend = backends.load(name)
    executor = Executor(backend, "cpu", machine.threads())
    for case in CASES:
        job, found = job_for(name, case), []
        for _ in range(3):
            ours, theirs = executor.prepare(job, backend.modes[0]).call, getattr(by_hand, name)(job)
            for _ in range(3):
                theirs()
            found.append(ratio((ours, 1), (theirs, 1), 40, 0.01))
        overhead, seconds = map(statistics.median, zip(*found, strict=True))
        print(f"{name} {case}: {overhead:.3f} of {seconds * 1e3:.3g} ms", flush=True)


if __name__ == "__main__" and sys.argv[1:2] == ["--inside"]:
    compare(sys.argv[2])
elif __name__ == "__main__":
    for each in sys.argv[1:] or ["torch", "tensorflow", "jax"]:
        as_a_worker(each)
