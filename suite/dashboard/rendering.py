"""Fills the templates in `pages`."""

import inspect
import shlex
from collections.abc import Iterator
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from refbench.suite import figures, machine, speeds, summary
from refbench.suite.catalogue import catalogue
from refbench.suite.dashboard import charts, history, sources
from refbench.suite.dashboard import site as model
from refbench.suite.dashboard.site import Site, slug
from refbench.suite.porting.report import spelled

_SIGNS = {"pass": "✓", "fail": "✗", "crash": "✗", "known": "!", "inconclusive": "?", "unsupported": "\u2013"}
_SPEED_VIEWS = {
    "speed": "Throughput",
    "first-call": "First call",
    "memory": "Memory",
    "scaling": "Scaling with size",
    "precision": "Error against speed",
}
_METRICS = {
    "seconds_per_item": ("time per item", figures.duration),
    "error": ("error / limit", figures.number),
    "failure": ("failed", figures.number),
    "not_passed": ("cells that did not pass", figures.number),
    "quality": ("model's error", figures.number),
    "peak_memory": ("memory of one call", figures.megabytes),
}


def pages(site: Site) -> Iterator[tuple[str, str]]:
    """Each page's path and text."""
    sections = {
        "index": "Overview",
        "speed": site.timed and "Speed",
        "training": site.trainings and "Training",
        "faults": "Faults",
        "porting": "Porting",
        "comparison": site.comparisons and "Comparison",
        "history": (site.history or site.asv_pages) and "History",
    }
    templates = _environment(site, {name: str(title) for name, title in sections.items() if title})
    for name in (name for name, title in sections.items() if title):
        for view in _SPEED_VIEWS if name == "speed" else [name]:
            yield f"{view}.html", templates.get_template(f"{name}.html").render(section=name, view=view, root="")
    tracked: dict[str, list[history.Series]] = {}
    for series in site.history:
        tracked.setdefault(series.task, []).append(series)
    for name, cells in site.tasks.items():
        page = templates.get_template("task.html").render(
            section="", root="../", name=name, task=catalogue().get(name), cells=cells, tracked=tracked.get(name, [])
        )
        yield f"tasks/{slug(name)}.html", page


def _environment(site: Site, sections: dict[str, str]) -> Environment:
    loader = PackageLoader(__package__, "pages")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    modules: dict[str, Any] = {
        "charts": charts,
        "model": model,
        "sources": sources,
        "speeds": speeds,
        "summary": summary,
    }
    templates.globals |= modules | {
        "site": site,
        "sections": sections,
        "signs": _SIGNS,
        "speed_views": _SPEED_VIEWS,
        "metrics": _METRICS,
        "threshold": history.THRESHOLD,
        "can_detect": history.can_detect(),
        "commit": machine.commit(),
    }
    formats = figures.amount, figures.counted, figures.duration, figures.megabytes, figures.number, figures.times
    templates.filters |= {f.__name__: f for f in (*formats, slug, spelled, inspect.getdoc, shlex.quote)}
    templates.filters |= {
        "commas": "{:,}".format,
        "worst_first": lambda cells: sorted(cells, key=lambda c: summary.gravity(c.record)),
    }
    return templates
