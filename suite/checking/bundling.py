"""Collects the source that some functions need into one program, which imports nothing of refbench."""

import ast
import base64
import inspect
import io
import math
import sys
import textwrap
from collections.abc import Collection, Mapping
from functools import partial
from importlib import import_module
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from refbench.suite.running.wiring import GLUE

_LITERAL_VALUES = 1000


class CannotBundle(Exception):
    """Some source is not to be had in a form that can be copied."""


class _Bare(ast.NodeTransformer):
    """Drops annotations, which would bring in names that nothing runs."""

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST | None:
        return ast.Assign([node.target], node.value, lineno=0) if node.value else None


class Bundle:
    """`packages` are copied from; all others are imported."""

    def __init__(self, packages: Collection[str], xp: Any) -> None:
        self._packages, self._xp = packages, xp
        self._imports = {"import numpy as np"}
        self._definitions: dict[str, str] = {}
        self._begun: dict[str, str] = {}

    def text(self) -> str:
        imports = sorted(self._imports, key=lambda line: (line.startswith("from"), line))
        return "\n\n\n".join(["\n".join(imports), *self._definitions.values()])

    def expression(self, value: Any) -> str:
        """Source that rebuilds a value. What it refers to joins the bundle."""
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{name!r}: {self.expression(item)}" for name, item in value.items()) + "}"
        if isinstance(value, list | tuple):
            items = "".join(f"{self.expression(item)}, " for item in value)
            return f"[{items[:-2]}]" if isinstance(value, list) else f"({items.rstrip()})"
        if isinstance(value, partial):
            self._imports.add("from functools import partial")
            given = {name: item for name, item in value.keywords.items() if item is not ...}
            return f"partial({self.arguments(value.func, *value.args, **given)})"
        if isinstance(value, SimpleNamespace):
            self._imports.add("from types import SimpleNamespace")
            return f"SimpleNamespace({self.arguments(**vars(value))})"
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if value is self._xp:
            return self._module("xp", value)
        return self._callable(value) if callable(value) else repr(value)

    def arguments(self, /, *positional: Any, **keywords: Any) -> str:
        return ", ".join(
            [*map(self.expression, positional), *(f"{k}={self.expression(v)}" for k, v in keywords.items())]
        )

    def runtime(self, kind: type, methods: Collection[str]) -> str:
        """A class and its bases, with only these methods."""
        for each in reversed(kind.__mro__[:-1]):
            module = sys.modules[each.__module__]
            (node,) = _parse(each).body
            assert isinstance(node, ast.ClassDef)
            kept = [
                part
                for part in node.body
                if isinstance(part, ast.FunctionDef) and (part.name in methods or part.name[0] == "_")
            ]
            node.body = [*kept] or [ast.Pass()]
            self._define(each.__name__, node, module)
        return kind.__name__

    def _callable(self, function: Any) -> str:
        for name in GLUE:
            if function is getattr(self._xp, name, None):
                return f"{self.expression(self._xp)}.{name}"
        if not inspect.isfunction(function) or function.__code__.co_name == "<lambda>":
            raise CannotBundle(f"{function!r} is not a function written with def")
        for name, value in inspect.getclosurevars(function).nonlocals.items():
            if (source := self.expression(value)) != name:
                self._definitions[name] = f"{name} = {source}"
        self._define(function.__code__.co_name, _parse(function).body[0], sys.modules[function.__module__])
        return function.__code__.co_name

    def _define(self, name: str, node: ast.stmt, module: ModuleType) -> None:
        if name in self._begun:
            if self._begun[name] != module.__name__:
                raise CannotBundle(f"both {self._begun[name]} and {module.__name__} define {name}")
            return
        self._begun[name] = module.__name__
        for used in dict.fromkeys(part.id for part in ast.walk(node) if isinstance(part, ast.Name)):
            self._global(used, module)
        self._definitions[name] = ast.unparse(node)

    def _global(self, name: str, module: ModuleType) -> None:
        """Bring in whatever gives `name` its meaning at the top of a module. A local's or a built-in's has none."""
        for node in _parse(module).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    if (alias.asname or alias.name.split(".")[0]) == name:
                        self._import(node, alias, getattr(module, name))
            elif name == getattr(node, "name", None) or name in _assigned(node):
                self._define(name, node, module)

    def _import(self, node: ast.Import | ast.ImportFrom, alias: ast.alias, value: Any) -> None:
        if isinstance(node, ast.Import):
            self._imports.add(ast.unparse(ast.Import([alias])))
        elif (node.module or "").split(".")[0] not in self._packages:
            self._imports.add(ast.unparse(ast.ImportFrom(node.module, [alias], 0)))
        elif inspect.ismodule(value):
            self._module(alias.asname or alias.name, value)
        else:
            self._global(alias.name, import_module(str(node.module)))

    def _module(self, name: str, module: ModuleType) -> str:
        """A module of ours keeps a namespace of its own, since it may define names like `sum`."""
        if module.__name__.split(".")[0] not in self._packages:
            self._imports.add(f"import {module.__name__} as {name}")
        else:
            tree = _parse(module)
            ours = [node for node in tree.body if ast.unparse(node).startswith("from refbench")]
            used = {part.id for part in ast.walk(tree) if isinstance(part, ast.Name)}
            inner = {
                self._module(each, getattr(module, each)) for each in used if _is_ours(getattr(module, each, None))
            }
            self._imports.add("from types import ModuleType")
            source = "\n".join(ast.unparse(node) for node in tree.body[1:] if node not in ours and not _is_alias(node))
            lines = [f'{name} = ModuleType("{name}")', *(f"{name}.{each} = {each}" for each in inner)]
            self._definitions[name] = "\n".join([*lines, f"exec(r'''\n{source}\n''', vars({name}))"])
        return name

    def _array(self, array: Any) -> str:
        dtype = array.dtype.name
        if dtype == "bfloat16":
            self._imports.add("import ml_dtypes  # gives NumPy the dtype bfloat16")
        exact = array.astype(np.float32) if dtype == "bfloat16" else array
        if array.size <= _LITERAL_VALUES:
            values = repr(exact.astype(str).astype(float).tolist() if exact.dtype.kind == "f" else exact.tolist())
            return f"np.array({values.replace('inf', 'np.inf').replace('nan', 'np.nan')}, {dtype!r})"
        self._imports |= {"import base64", "import io"}
        np.save(packed := io.BytesIO(), exact)
        return (
            f"np.load(io.BytesIO(base64.b64decode({base64.b64encode(packed.getvalue()).decode()!r}))).astype({dtype!r})"
        )


def _parse(thing: Any) -> ast.Module:
    try:
        tree: ast.Module = _Bare().visit(ast.parse(textwrap.dedent(inspect.getsource(thing))))
    except (OSError, TypeError) as error:
        raise CannotBundle(f"the source of {thing!r} cannot be read") from error
    return tree


def _is_ours(value: Any) -> bool:
    return inspect.ismodule(value) and value.__name__.startswith("refbench.")


def _is_alias(node: ast.stmt) -> bool:
    """Of a type, such as `State = tuple[Tensor, ...]`, which nothing runs once annotations are gone."""
    return isinstance(node, ast.Assign) and isinstance(node.value, ast.Subscript)


def _assigned(node: ast.stmt) -> set[str]:
    targets = node.targets if isinstance(node, ast.Assign) else []
    return {part.id for target in targets for part in ast.walk(target) if isinstance(part, ast.Name)}
