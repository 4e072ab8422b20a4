"""A task's timed work at any size: the case `size_N` for so many items, or one such as `rows=512,width=64`."""

import inspect
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from refbench.suite.cases import Case
from refbench.suite.usage import UsageError, checked

PREFIX = "size_"
Size: TypeAlias = int | tuple[int, ...]


def axes(size: Size) -> tuple[int, ...]:
    return size if isinstance(size, tuple) else (size,)


def spelled(sizes: Mapping[str, Size]) -> str:
    return ",".join(f"{name}={'x'.join(map(str, axes(size)))}" for name, size in sizes.items())


def dimensions(case: Case) -> dict[str, Size]:
    """The sizes that its builder takes by name."""
    defaults = {name: p.default for name, p in inspect.signature(case.build).parameters.items()}
    given = defaults | getattr(case.build, "keywords", {})
    return {
        name: size for name, size in given.items() if axes(size) and all(type(n) is int and n > 0 for n in axes(size))
    }


def pattern(cases: Iterable[Case]) -> Case | None:
    """The case that other shapes are made from."""
    return next((case for case in _timed(cases) if dimensions(case)), None)


def resized(cases: Iterable[Case], items: int) -> Case | None:
    """The last timed case whose builder takes its number of items, with that number changed."""
    for case in _timed(cases):
        for name, size in dimensions(case).items():
            if name in ("rows", "batch", "shape") and axes(size)[0] == case.items:
                changed = {name: (items, *size[1:]) if isinstance(size, tuple) else items}
                return replace(with_sizes(case, changed), name=f"{PREFIX}{items}", items=items)
    return None


def reshaped(task: str, cases: Iterable[Case], text: str) -> Case:
    if not (case := pattern(cases)):
        raise UsageError(f"{task} has no timed case whose shape can be changed.")
    known, sizes = dimensions(case), dict[str, Size]()
    for name, _, value in (part.partition("=") for part in text.split(",")):
        checked(f"size of {task}", [name], known)
        count = len(axes(known[name]))
        if name in sizes or not re.fullmatch("x".join(["[1-9][0-9]{0,17}"] * count), value):
            raise UsageError(
                f"{task} takes {name} once, in whole numbers from 1, as in {spelled({name: known[name]})}."
            )
        sizes[name] = tuple(map(int, value.split("x"))) if isinstance(known[name], tuple) else int(value)
    return with_sizes(case, {name: sizes[name] for name in known if name in sizes})


def with_sizes(case: Case, sizes: Mapping[str, Size]) -> Case:
    """Its items follow the size that they count. If none does, a call is one item."""
    before = dimensions(case)
    counts = (
        count(axes({**before, **sizes}[name]))
        for count in (lambda axes: axes[0], math.prod)
        for name in sorted(before, key=lambda name: name not in ("rows", "batch", "shape"))
        if count(axes(before[name])) == case.items
    )
    build = partial(case.build, **sizes)
    return replace(case, name=spelled(sizes), build=build, items=next(counts, 1), slow=True, resized_from=case)


def _timed(cases: Iterable[Case]) -> list[Case]:
    return [case for case in cases if case.items and not case.download][::-1]
