"""Python source for the pages."""

import inspect
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, FunctionType
from typing import Any

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from refbench.suite.task import Task


def reference_source(task: Task) -> list[str]:
    """The functions that define a task, and after them those of the reference that they call."""
    found = list(dict.fromkeys(_parts(task.reference)))
    for function in found:
        named = (function.__globals__.get(name) for name in _names(function.__code__))
        found += [
            other
            for other in dict.fromkeys(each for each in named if isinstance(each, FunctionType))
            if other.__module__.startswith("refbench.reference") and other not in found
        ]
    return [inspect.cleandoc("\n" + inspect.getsource(function.__code__)) for function in found]


def _parts(function: Callable[..., Any]) -> Iterator[Any]:
    for part in getattr(function, "parts", ()):
        yield from _parts(part)
    if not hasattr(function, "parts"):
        yield function


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@cache
def highlighted(source: str) -> Markup:
    return Markup(highlight(source, PythonLexer(), HtmlFormatter(nowrap=True)))
