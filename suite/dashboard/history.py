"""asv's stored results as series over commits, and the commits at which they got worse."""

import json
import math
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from refbench.suite.privacy import scrubbed
from refbench.suite.usage import UsageError

THRESHOLD = 0.5
"""The least worsening that counts, as in asv.conf.json. Commits are timed apart, so smaller steps are often noise."""


class Commit(NamedTuple):
    rank: int
    """In the repository's history, if that is at hand. Dates alone go wrong after a rebase."""
    date: datetime
    name: str


class Point(NamedTuple):
    commit: Commit
    value: float


class Step(NamedTuple):
    series: "Series"
    before: Point
    after: Point


@dataclass
class Series:
    machine: str
    task: str
    metric: str
    column: str
    device: str
    dtype: str
    points: list[Point] = field(default_factory=list)

    @cached_property
    def regressions(self) -> list[Step]:
        """Those that last, by asv's own detection. Without asv there are none."""
        if not can_detect() or len({point.value for point in self.points}) < 2:
            return []
        from asv.step_detect import detect_regressions, detect_steps

        jumps = detect_regressions(detect_steps([point.value for point in self.points]), THRESHOLD)[2] or []
        return [Step(self, self.points[before], self.points[after]) for before, after, *_ in jumps]


def can_detect() -> bool:
    return find_spec("asv") is not None


def read_history(folder: Path) -> list[Series]:
    """Results of a workload that has since changed are left out, as are those of other branches."""
    from refbench.suite.reading import reading

    with reading(folder / "benchmarks.json"):
        benchmarks = json.loads((folder / "benchmarks.json").read_bytes())
    found: dict[tuple[str, ...], Series] = {}
    paths = sorted(path for path in folder.glob("*/*.json") if path.name != "machine.json")
    ranks = _ranks(folder)
    for path in [path for path in paths if path.name[:8] in ranks] or paths:
        with reading(path):
            try:
                _add(json.loads(path.read_bytes()), benchmarks, ranks.get(path.name[:8], 0), found)
            except (KeyError, TypeError, AttributeError) as error:
                raise ValueError(f"it is not one of asv's results ({error})") from error
    for series in found.values():
        series.points.sort()
    return list(found.values())


def _ranks(folder: Path) -> dict[str, int]:
    command = ["git", "-C", str(folder), "rev-list", "--topo-order", "--reverse", "HEAD"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout if shutil.which("git") else ""
    return {commit[:8]: rank for rank, commit in enumerate(listed.split())}


def _add(stored: dict[str, Any], benchmarks: dict[str, Any], rank: int, found: dict[tuple[str, ...], Series]) -> None:
    # asv names a machine after its host, which is private.
    machine = scrubbed(f"{stored['params']['cpu']}, {stored['params']['num_cpu']} threads")
    commit = Commit(rank, datetime.fromtimestamp(stored["date"] / 1000, UTC), stored["commit_hash"][:8])
    for name, row in stored["results"].items():
        result = dict(zip(stored["result_columns"], row, strict=False))
        if result.get("result") and name in benchmarks and result.get("version") == benchmarks[name]["version"]:
            *_, task, metric = name.split(".")
            for where, value in zip(product(*result["params"]), result["result"], strict=True):
                if value is not None and math.isfinite(value):
                    key = task, metric.removeprefix("track_"), *(part.strip("'") for part in where)
                    series = found.setdefault((stored["params"]["machine"], *key), Series(machine, *key))
                    series.points.append(Point(commit, value))


def publish_asv_pages(folder: Path) -> None:
    done = subprocess.run(
        [sys.executable, "-m", "asv", "publish", "--html-dir", folder], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise UsageError(f"The dashboard is written, but asv publish failed:\n{(done.stdout + done.stderr)[-1000:]}")
