"""How much faster the tuned mode trains than each framework's tutorial loop.

Usage: python benchmarks/tuned_over_tutorial.py DIR {small,large} [BACKEND...]

`refbench run` tunes and verifies each cell, into DIR. Then both take turns in one process, on the same wiring.
"""

import sys
import timeit
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import tutorials
from interleaving import as_a_worker, job_for, ratio, stored

from refbench.suite import backends, machine
from refbench.suite.catalogue import find
from refbench.suite.running.execution import Executor
from refbench.suite.running.stepping import course

CASES = {
    "small": ["mlp/digits", "cnn/digits", "char_rnn/small", "gpt/small", "vae/small", "dqn/small"],
    "large": ["mlp/mnist", "cnn/mnist", "char_rnn/large", "gpt/large", "vae/large", "dqn/large"],
}


def compare(folder: Path, backend: str) -> None:
    executor, gains = Executor(backends.load(backend), "cpu", machine.threads()), []
    for r in stored(folder).records:
        if r.backend == backend and r.seconds:
            job, task = job_for(backend, f"{r.task}/{r.case}"), find(r.task)
            tuned = executor.prepare(job, "+".join([r.mode, *(r.levers or [])]))
            plain = course(task, job, executor.bind(task, job), executor.runtime.xp)
            steps = min(max(round(0.4 / r.seconds), 5), 1000)
            epoch = getattr(tutorials, backend)(plain, job.inputs.get("state", {}), tutorials.Examples(plain, steps))
            epoch(steps)
            start = min(timeit.repeat(partial(epoch, 1), number=1, repeat=3))  # what beginning costs is not counted
            whole, seconds = ratio((partial(epoch, steps), 1), (tuned.call, tuned.steps), 5, 0.15)
            gain = (whole - start / seconds) / (steps - 1)
            gains.append(gain)
            print(f"{backend} {r.task}/{r.case}: {gain:.2f}x, at {seconds * 1e3:.3g} ms with {r.levers}", flush=True)
    print(f"{backend}: {geometric_mean(gains):.2f}x over {len(gains)} tasks, and at least {min(gains):.2f}x")


if __name__ == "__main__" and sys.argv[1] == "--inside":
    compare(Path(sys.argv[2]), sys.argv[3])
elif __name__ == "__main__":
    names = sys.argv[3:] or ["torch", "tensorflow", "jax"]
    stored(Path(sys.argv[1]), *CASES[sys.argv[2]], "--mode=tuned", *(f"--backend={name}" for name in names))
    for name in names:
        as_a_worker(sys.argv[1], name)
