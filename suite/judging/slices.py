"""Which parts of an output are independent of each other, and so get a budget each.

With one budget for a whole output, its small rows could be zeroed unseen. With one for each element, or for each row
of a gradient, honest kernels fail. Each function here gives the axes that index the independent parts.
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

Slices: TypeAlias = Callable[[str, int, Mapping[str, Any]], tuple[int, ...]]
"""(output's name, its number of axes, the case's options) to axes."""


def rows(name: str, ndim: int, options: Mapping[str, Any]) -> tuple[int, ...]:
    """Each vector along the task's `axis`, or else along the last."""
    along = options.get("axis", -1) % max(ndim, 1)
    return () if name.startswith("gradient.") else tuple(axis for axis in range(ndim) if axis != along)


def channels(name: str, ndim: int, options: Mapping[str, Any]) -> tuple[int, ...]:
    """Each channel of each image."""
    return () if name.startswith("gradient.") else (0, ndim - 1)


def steps(name: str, ndim: int, options: Mapping[str, Any]) -> tuple[int, ...]:
    """Each step of a training run."""
    return (0,)


def whole(name: str, ndim: int, options: Mapping[str, Any]) -> tuple[int, ...]:
    return ()


def examples(name: str, ndim: int, options: Mapping[str, Any]) -> tuple[int, ...]:
    """Each example of a batch."""
    return () if name.startswith("gradient.") else (0,)


def features(name: str, ndim: int, options: Mapping[str, Any]) -> tuple[int, ...]:
    """Each channel, across the whole batch."""
    return (ndim - 1,) if name == "output" else ()
