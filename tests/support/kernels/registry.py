"""`@fault(task)` and `@honest(task)` enrol a kernel under its task, its module and its name."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial


@dataclass(frozen=True)
class Kernel:
    task: str
    function: Callable
    backend: str

    def __str__(self):
        return f"{self.function.__module__.rpartition('.')[2]}-{self.task}-{self.function.__name__}"


FAULTS, HONEST = [], []


def _enrol(kernels, task, backend="numpy"):
    def decorate(function):
        kernels.append(Kernel(task, function, backend))
        return function

    return decorate


fault, honest = partial(_enrol, FAULTS), partial(_enrol, HONEST)
