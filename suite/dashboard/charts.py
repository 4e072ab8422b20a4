"""Charts, as figures for plotly.js. It reads tags in its labels, so all text is escaped."""

import html
import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from refbench.suite.backends import BASELINE
from refbench.suite.dashboard.history import Point, Series
from refbench.suite.dashboard.site import Cell
from refbench.suite.figures import amount, duration, number
from refbench.suite.results import Record
from refbench.suite.sizes import PREFIX
from refbench.suite.speeds import interval, seconds
from refbench.suite.summary import columns, grouped

Figure: TypeAlias = dict[str, Any]

# Okabe and Ito's palette, which stays distinct under colour blindness.
_COLOURS = {
    "torch": "#d55e00",
    "tensorflow": "#e69f00",
    "jax": "#0072b2",
    "sklearn": "#009e73",
    "xgboost": "#56b4e9",
    "lightgbm": "#9a8c00",
    "numpy": "#8a8f98",
}
_OTHER = "#cc79a7"
_DASHES = {"compile": "dash", "graph": "solid", "xla": "dash", "jit": "solid", "tuned": "dashdot"}
_SYMBOLS = {"torch": "circle", "tensorflow": "square", "jax": "diamond", "sklearn": "triangle-up", "numpy": "x"}
_STATUSES = {"pass": ("#2f9e5b", "circle"), "known": ("#d79a00", "triangle-up"), "fail": ("#d43f35", "x")}
_EDGES = 1e-3, 1e9


def errors(cells: Sequence[Cell]) -> Figure | None:
    """Every cell's error over its limit, in a row for each backend."""
    compared = [cell for cell in cells if cell.record.excess is not None]
    rows = list(columns(cell.record for cell in compared))
    groups: dict[tuple[str, ...], list[Record]] = {}
    for run, r in compared:
        groups.setdefault((r.status, run, r.mode, r.device, r.dtype), []).append(r)
    traces = []
    for (status, run, *_), records in groups.items():
        colour, symbol = _STATUSES.get(status, ("#8a8f98", "diamond-open"))
        traces.append(
            {
                "name": status,
                "mode": "markers",
                "x": [float(f"{min(max(r.excess or 0, _EDGES[0]), _EDGES[1]):.3g}") for r in records],
                "y": [round(rows.index(r.column) + 0.6 * (i * 0.618 % 1 - 0.5), 2) for i, r in enumerate(records)],
                "text": [_text(f"{r.case}, {r.dtype}: {number(r.excess)} of the limit") for r in records],
                "hoverinfo": "text",
                "marker": {"color": colour, "symbol": symbol, "size": 7, "opacity": 0.75},
                "meta": _where(run, records[0]),
            }
        )
    limit = {
        "type": "line",
        "yref": "paper",
        "x0": 1,
        "x1": 1,
        "y0": 0,
        "y1": 1,
        "line": {"color": "#d43f35", "width": 1},
    }
    across = {"tickvals": [*range(len(rows))], "ticktext": [*map(_text, rows)], "range": [len(rows) - 0.5, -0.5]}
    layout = {"height": 120 + 38 * len(rows), "shapes": [limit], "yaxis": across | {"showgrid": False}}
    return _figure(traces, _axis("error / limit", number), {}, **layout)


def scaling(run: str, records: Iterable[Record]) -> dict[str, Figure]:
    """Of one task's timed cells, for each dtype: throughput against the size of a call."""
    figures = {}
    for dtype, cells in grouped((r for r in records if r.case.startswith(PREFIX)), lambda r: r.dtype).items():
        traces = [
            _throughputs(line) | {"meta": _where(run, line[0])}
            for line in grouped(cells, lambda r: r.column).values()
            if line[1:]
        ]
        if figure := _figure(traces, _axis("items per call", amount), _axis("items per second", amount)):
            figures[dtype] = figure
    return figures


def _throughputs(line: list[Record]) -> dict[str, Any]:
    middle, high, low = (np.array([[r.items or 0] for r in line]) / [(seconds(r), *interval(r)) for r in line]).T
    whiskers = {"array": (high - middle).tolist(), "arrayminus": (middle - low).tolist(), "thickness": 1, "width": 0}
    return _line(line[0].column, line[0], [r.items for r in line], middle.tolist()) | {"error_y": whiskers}


def precision(run: str, records: Iterable[Record]) -> dict[str, Figure]:
    """Of one task's timed cells, for the case that most have: what each dtype gains in time and loses in accuracy."""
    cases = grouped((r for r in records if r.relative_error is not None and r.backend != BASELINE), lambda r: r.case)
    case = max(cases, key=lambda name: (len(cases[name]), not name.startswith(PREFIX)), default="")
    lines = grouped(sorted(cases.get(case, []), key=lambda r: r.dtype), lambda r: r.column).values()
    traces = [
        _tradeoff(line) | {"meta": {"run": run, "mode": line[0].mode, "device": line[0].device}}
        for line in lines
        if line[1:]
    ]
    labels = [
        {"text": _text(dtype), "xref": "paper", "x": 1, "showarrow": False, "yshift": -12 if dtype != "float64" else 12}
        | {"y": statistics.median(math.log10(_error(r)) for r in cells)}
        for dtype, cells in grouped(cases.get(case, []), lambda r: r.dtype).items()
    ]
    figure = _figure(traces, _axis("time per call", duration), _axis("relative error", number), annotations=labels)
    return {case: figure} if figure else {}


def _error(record: Record) -> float:
    """An exact answer has no place on a logarithmic axis."""
    return max(record.relative_error or 0, 1e-17)


def _tradeoff(line: list[Record]) -> dict[str, Any]:
    return _line(line[0].column, line[0], [seconds(r) for r in line], [*map(_error, line)]) | {
        "hovertext": [
            _text(f"{r.column}, {r.dtype}: {duration(seconds(r))}, error {number(r.relative_error)}") for r in line
        ],
        "hoverinfo": "text",
    }


def curves(cells: Sequence[Cell]) -> Figure | None:
    """Of one recipe's trainings. Seeds share a colour and an entry in the legend."""
    finished = [cell for cell in cells if cell.record.curve]
    traces: list[dict[str, Any]] = [
        _line(r.column, r, *zip(*((p["step"], p["validation"]) for p in r.curve or []), strict=True))
        | {"mode": "lines", "hovertext": f"seed {r.seed}", "meta": _where(run, r)}
        for run, r in finished
    ]
    scores = [y for trace in traces for y in trace["y"] if y is not None]
    wide = bool(scores) and min(scores) > 0 and max(scores) > 20 * min(scores)
    goal = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "line": {"color": "#8a8f98", "dash": "dot", "width": 1}}
    goals = [goal | {"y0": r.target, "y1": r.target} for _, r in finished[:1] if r.target is not None]
    return _figure(traces, _axis("step"), _axis("validation score", number if wide else None), shapes=goals)


def sample(output: dict[str, Any]) -> Figure | None:
    """A sample output that is named series, or named clouds of points."""
    traces = [{"name": _text(name), "y": y, "mode": "lines"} for name, y in output.get("series", {}).items()]
    for name, points in output.get("points", {}).items():
        x, y = ([point[axis] for point in points] for axis in (0, 1))
        traces.append({"name": _text(name), "x": x, "y": y, "mode": "markers", "marker": {"size": 4, "opacity": 0.6}})
    return _figure(traces, {}, {"scaleanchor": "x"} if "points" in output else {}, colorway=[*_COLOURS.values()][2::-1])


def history(series: Sequence[Series], title: str, write: Callable[[float], str] = number) -> Figure | None:
    """Of one metric on one machine, over the commits."""
    commits = [commit.name for commit in sorted({point.commit for each in series for point in each.points})]
    traces = []
    for each in series:
        backend, _, mode = each.column.partition(" ")
        trace = _styled(f"{each.column}, {each.dtype}", backend, "solid" if each.dtype == "float32" else "dot")
        meta = {"mode": mode, "device": each.device, "dtype": each.dtype}
        traces.append(
            trace
            | {"x": [_text(p.commit.name) for p in each.points], "y": [p.value for p in each.points], "meta": meta}
        )
    positive = all(point.value > 0 for each in series for point in each.points)
    x = _axis("commit") | {"type": "category", "categoryorder": "array", "categoryarray": [*map(_text, commits)]}
    return _figure(traces, x, _axis(title, write if positive else None) | {"rangemode": "nonnegative"})


def trend(series: Sequence[Series]) -> Figure | None:
    """Of one machine: each backend's time, chained from commit to commit over the tasks that both measured."""
    lines: dict[tuple[str, str, str], list[dict[Any, float]]] = {}
    for each in series:
        lines.setdefault((each.column, each.device, each.dtype), []).append(dict(each.points))
    means = []
    for where, tasks in lines.items():
        first, *later = sorted({commit for task in tasks for commit in task})
        points = [Point(first, 1.0)]
        for commit in later:
            last = points[-1].commit
            if ratios := [task[commit] / task[last] for task in tasks if task.get(commit) and task.get(last)]:
                points.append(Point(commit, points[-1].value * statistics.geometric_mean(ratios)))
        means.append(Series("", "", "", *where, points))
    return history(means, "time, relative to the first commit")


def _line(name: str, record: Record, x: Sequence[Any], y: Sequence[Any]) -> dict[str, Any]:
    dash = _DASHES.get(record.mode, "dot" if record.backend in ("tensorflow", "jax") else "solid")
    return _styled(name, record.backend, dash) | {"x": list(x), "y": list(y)}


def _styled(name: str, backend: str, dash: str) -> dict[str, Any]:
    colour = _COLOURS.get(backend, _OTHER)
    return {
        "name": _text(name),
        "mode": "lines+markers",
        "line": {"color": colour, "width": 1.5, "dash": dash},
        "marker": {"color": colour, "size": 7, "symbol": _SYMBOLS.get(backend, "star")},
    }


def _where(run: str, record: Record) -> dict[str, str]:
    """What the filters go by."""
    return {"run": run, "mode": record.mode, "device": record.device, "dtype": record.dtype}


def _axis(title: str, log: Callable[[float], str] | None = None) -> dict[str, Any]:
    """A logarithmic one is given the function that writes its ticks."""
    return {"title": {"text": _text(title)}} | ({"type": "log", "ticks": log} if log else {})


def _figure(traces: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Figure | None:
    for name, axis in (("x", x), ("y", y)):
        if write := axis.pop("ticks", None):
            ticks = _round_numbers([value for trace in traces for value in trace[name] if value and value > 0])
            axis |= {"tickvals": ticks, "ticktext": [*map(write, ticks)]} if ticks[1:] else {"exponentformat": "SI"}
    return {"data": traces, "layout": {"xaxis": x, "yaxis": y, "height": 320} | layout} if traces else None


def _round_numbers(values: list[float]) -> list[float]:
    """At most eight across the values, so that their labels fit a phone."""
    low, high = math.log10(min(values, default=1)), math.log10(max(values, default=1))
    leading = (1, 2, 5) if high - low < 1.7 else (1, 3) if high - low < 3 else (1,)
    stride = max(math.ceil((high - low) / 7), 1)
    powers = (power for power in range(math.floor(low), min(math.ceil(high), 300) + 1) if not power % stride)
    return [float(f"{digit}e{power}") for power in powers for digit in leading] if high - low > 0.5 else []


def _text(text: str) -> str:
    return html.escape(text, quote=False)
