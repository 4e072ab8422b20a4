"""When the times from several pairs of processes are enough for a verdict.

A process has a speed of its own, from where its code and arrays happen to lie. So each pair gives one estimate, however
many blocks it ran, and the interval is Student's over those.
"""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from scipy import special

from refbench.suite.comparing.changes import Speed
from refbench.suite.speeds import MARGIN

LOOKS = 6, 10, 16, 25, 40
"""After so many pairs. The chance of error is shared out among these, so stopping at any of them is sound."""
LEAST = 1.02
"""Faster and slower mean by more than this factor."""
RISK = 0.01
"""At each look, and for the ranks: of any false `faster` or `slower` in a comparison, and of each false `same`."""

METHOD = (
    f"The sides took turns in fresh pairs of processes, up to {LOOKS[-1]}. The same means within {MARGIN - 1:.0%}. "
    f"Faster and slower mean by over {LEAST - 1:.0%}, with "
    f"a risk of {RISK * (len(LOOKS) + 1):.0%} that any cell is falsely called so."
)


class Finding(NamedTuple):
    verdict: Speed
    ratio: float
    low: float
    high: float
    pairs: int


def decide(log_ratios: Sequence[float], cells: int) -> Finding | None:
    """None while more pairs are needed. The interval is the one on which the verdict rests."""
    count = len(log_ratios)
    if count not in LOOKS:
        return None
    mean, error = statistics.fmean(log_ratios), statistics.stdev(log_ratios) / math.sqrt(count)

    def finding(verdict: Speed, tests: int) -> Finding:
        reach = -float(special.stdtrit(count - 1, RISK / tests)) * error
        return Finding(verdict, math.exp(mean), math.exp(mean - reach), math.exp(min(mean + reach, 99)), count)

    # Every cell is a chance of a false alarm, either way. But all being the same is false only where one is.
    same, different = finding("same", 1), finding("slower" if mean > 0 else "faster", 2 * cells)
    if same.low > 1 / MARGIN and same.high < MARGIN:
        return same
    if different.low > LEAST or different.high < 1 / LEAST:
        return different
    return different._replace(verdict="unsure") if count == LOOKS[-1] else None


def by_ranks(a: Sequence[float], b: Sequence[float], cells: int) -> Finding | None:
    """For a cell that is left unsure: the interval of the median ratio between the pairs' times, if that is clear.

    On a busy machine a process whose threads share a core is twenty times slower, and a few such swamp a mean.
    """
    ratios = sorted(y / x for x, y in zip(a, b, strict=True))
    count = len(ratios)
    allowed = [k for k in range(count // 2) if special.bdtr(k, count, 0.5) <= RISK / (2 * cells)]
    if not allowed:
        return None
    low, high = ratios[allowed[-1]], ratios[-1 - allowed[-1]]
    verdict: Speed | None = "slower" if low > LEAST else "faster" if high < 1 / LEAST else None
    return Finding(verdict, statistics.median(ratios), low, high, count) if verdict else None
