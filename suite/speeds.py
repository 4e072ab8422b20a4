"""What timings amount to: intervals, ties, standings, and when compiling pays."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from refbench.suite.backends import BASELINE
from refbench.suite.results import Record

MARGIN = 1.05
"""Times within this factor count as the same. Two processes of one program often differ by nearly as much."""


def interval(record: Record) -> tuple[float, float]:
    """Seconds between which the median lies with at least 95% confidence, or the whole range of under six blocks."""
    ordered = sorted(record.samples or [record.seconds or math.nan])
    outside = _outside(len(ordered))
    return ordered[outside], ordered[-1 - outside]


@cache
def _outside(count: int) -> int:
    """How many samples may lie beyond each end. Each falls below the median as often as a coin falls heads."""
    return max(
        (k for k in range(count // 2) if 40 * sum(math.comb(count, i) for i in range(k + 1)) <= 2**count), default=0
    )


@dataclass(frozen=True)
class Race:
    """The verified cells of one case and dtype, which took turns at the clock."""

    records: list[Record]

    @cached_property
    def rivals(self) -> list[Record]:
        """The reference is a yardstick, and competes only where it runs alone."""
        return [r for r in self.records if r.backend != BASELINE] or self.records

    @cached_property
    def best(self) -> Record:
        return min(self.rivals, key=seconds)

    @cached_property
    def leaders(self) -> list[Record]:
        """The fastest, and all that are close or whose intervals overlap its own. A lone runner leads nothing."""
        level = (r for r in self.rivals if interval(r)[0] <= interval(self.best)[1] or self.ratio(r) < MARGIN)
        return list(level) if len(self.rivals) > 1 else []

    def ratio(self, record: Record) -> float:
        return seconds(record) / seconds(self.best)

    def place(self, record: Record) -> str:
        return "" if record not in self.leaders else "tie" if len(self.leaders) > 1 else "fastest"

    def calls_to_pay(self, record: Record) -> float | None:
        """After how many calls a compiled mode has made up for its first. None without the eager mode to compare."""
        same = record.backend, record.device, "eager"
        eager = next((r for r in self.records if (r.backend, r.device, r.mode) == same and r is not record), None)
        if not (eager and eager.first_call_seconds and record.first_call_seconds):
            return None
        if interval(record)[1] >= interval(eager)[0]:
            return math.inf
        cost = record.first_call_seconds - eager.first_call_seconds
        return 1 + max(0, math.ceil(cost / (seconds(eager) - seconds(record))))


@dataclass(frozen=True)
class Standing:
    """Of one backend in one mode, over the races in which it had a rival."""

    ratio: float
    """The geometric mean of its time over the fastest."""
    leads: int
    races: int


def standings(races: Iterable[Race]) -> dict[str, Standing]:
    """By column, the fastest first."""
    results: dict[str, list[tuple[float, bool]]] = {}
    for race in races:
        for record in race.records if race.leaders else []:
            results.setdefault(record.column, []).append((race.ratio(record), bool(race.place(record))))
    found = {
        name: Standing(statistics.geometric_mean(r for r, _ in each), sum(led for _, led in each), len(each))
        for name, each in results.items()
    }
    return dict(sorted(found.items(), key=lambda item: item[1].ratio))


def leading(races: Iterable[Race]) -> list[str]:
    """The columns that lead the most races. Means would not do, since each column has its own set of races."""
    leads = Counter(record.column for race in races for record in race.leaders)
    return [name for name, count in leads.items() if count == max(leads.values())]


def seconds(record: Record) -> float:
    assert record.seconds
    return record.seconds
