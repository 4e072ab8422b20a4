"""Refuses a size that cannot fit in memory, from how the reference's needs grow at small sizes."""

import math
import tracemalloc

import numpy as np

from refbench.suite import machine
from refbench.suite.cases import Case
from refbench.suite.judging.posing import draw_job, evaluate
from refbench.suite.precision import FLOAT64
from refbench.suite.sizes import Size, axes, dimensions, with_sizes
from refbench.suite.task import Task
from refbench.suite.usage import UsageError

_PROBE = 3
"""The growth at which memory is measured."""
_COPIES = 4
"""Judging holds about so many times what one forward pass does: gradients, the truth, a noisy run, and the answer."""


def require_room(task: Task, case: Case) -> None:
    needed, room = estimate(task, case), machine.memory_limit()
    if needed > room:
        raise UsageError(
            f"{task.name}/{case.name} would need about {needed / 1e9:,.1f} GB. The limit is {room / 1e9:,.1f} GB."
        )


def estimate(task: Task, case: Case) -> float:
    """Bytes, by a power law, or a straight line if that gives more. Zero for a size near the catalogue's."""
    if not (known := case.resized_from) or (growth := math.prod(_ratios(known, case))) <= _PROBE:
        return 0
    wanted = dimensions(case)
    small, between = (
        with_sizes(known, {name: _between(size, wanted[name], share) for name, size in dimensions(known).items()})
        for share in (0, math.log(_PROBE) / math.log(growth))
    )
    try:
        _peak(task, small)  # the first time, imports count too
        least, more = _peak(task, small), _peak(task, between)
        power = math.log(more / least) / math.log(math.prod(_ratios(small, between)))
        slope = (more - least) / (max(_ratios(small, between)) - 1)
    except (ValueError, IndexError, ZeroDivisionError):  # sizes in between may not go together
        return _COPIES * _peak(task, known) * max(_ratios(known, case))
    return float(_COPIES * max(least * min(growth, 1e30) ** power, slope * max(_ratios(small, case))))


def _ratios(small: Case, large: Case) -> list[float]:
    wanted = dimensions(large)
    pairs = (zip(axes(size), axes(wanted[name]), strict=True) for name, size in dimensions(small).items())
    return [max(new / old, 1) for each in pairs for old, new in each]


def _between(old: Size, new: Size, share: float) -> Size:
    """What shrinks does so at once."""
    sizes = tuple(min(b, round(a * (b / a) ** share)) for a, b in zip(axes(old), axes(new), strict=True))
    return sizes if isinstance(old, tuple) else sizes[0]


def _peak(task: Task, case: Case) -> int:
    tracemalloc.start()
    try:
        with np.errstate(all="ignore"):
            evaluate(task.forward_only, draw_job(task, case, FLOAT64)[0].inputs, {**task.defaults, **case.options}, {})
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
