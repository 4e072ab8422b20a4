"""Finds backends by name, and says what each can do without importing its framework."""

import hashlib
import re
import sys
import traceback
from collections.abc import Collection, Iterable
from importlib.metadata import PackageNotFoundError, entry_points, packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from refbench.adapters.backend import Backend, Entry, Kind
from refbench.suite.catalogue import catalogue
from refbench.suite.known_faults import require_sound_faults
from refbench.suite.precision import PRECISIONS
from refbench.suite.setting import TUNED
from refbench.suite.task import Task
from refbench.suite.usage import UsageError, checked, unknown

BASELINE = "numpy"
BUILT_IN = {
    **{
        name: f"refbench.adapters.{name}:BACKEND"
        for name in ("torch", "tensorflow", "jax", "sklearn", "xgboost", "lightgbm")
    },
    BASELINE: "refbench.suite.baseline:BACKEND",
}
DEVICES = ("cpu", "cuda")


def installed() -> dict[str, str]:
    """Other packages' backends, from their entry points."""
    return {point.name: point.value for point in entry_points(group="refbench.backends")}


def load(spec: str) -> Backend:
    """A built-in or installed backend by its name, or any as `module:object`, which may be in the current folder."""
    if spec in BUILT_IN:
        backend: Backend = resolve_name(BUILT_IN[spec])
        return backend
    target = spec if ":" in spec else installed().get(spec)
    if target is None:
        raise unknown("backend", spec, [*BUILT_IN, *installed()])
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        backend = resolve_name(target)
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise UsageError(f"Cannot load the backend {spec!r}: {type(error).__name__}: {error}{_line(error)}") from error
    if not isinstance(backend, Backend):
        raise UsageError(f"{spec!r} is a {type(backend).__name__}, not a refbench.adapters.backend.Backend.")
    if backend.name in BUILT_IN:
        raise UsageError(f"{spec!r} is named {backend.name!r} like a built-in backend. Give it a name of its own.")
    checked(f"task among the entries of {spec}", [*backend.entries, *backend.conventions], catalogue())
    checked(f"dtype of {spec}", backend.dtypes, PRECISIONS)
    for task, options in backend.conventions.items():
        checked(f"option of {task} in {spec}", options, catalogue()[task].defaults)
    if bare := [task for task, entry in backend.entries.items() if not isinstance(entry, Entry)]:
        raise UsageError(f"In {spec}, the entry for {bare[0]} must be wrapped: Entry(function).")
    require_sound_faults(spec, backend)
    return backend


def _line(error: Exception) -> str:
    """The last statement of a module that was running. A SyntaxError names its own."""
    running = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    return "".join(f" ({frame.filename}, line {frame.lineno})" for frame in running[-1:])


def fingerprint(spec: str) -> str:
    """Of the files that define a backend of someone's own, so that a resumed run can tell if they were edited."""
    functions = (entry.function for entry in load(spec).entries.values() if callable(entry.function))
    modules = {installed().get(spec, spec).partition(":")[0], *(getattr(f, "__module__", "") for f in functions)}
    files = sorted(filter(None, (getattr(sys.modules.get(name), "__file__", None) for name in modules)))
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()[:16]


def install_command(backend: Backend) -> str | None:
    """How to install what a backend lacks, or None if it lacks nothing."""
    missing = [package for module, package in backend.packages.items() if find_spec(module) is None]
    return f"pip install {' '.join(missing)}" if missing else None


def versions(backend: Backend) -> dict[str, str]:
    """Read from the imported modules where possible, since a package may be installed under another name."""
    found = {}
    for module, package in backend.packages.items():
        try:
            found[package] = str(getattr(sys.modules.get(module), "__version__", None) or version(package))
        except PackageNotFoundError:
            found[package] = next(map(version, packages_distributions().get(module, [])), "unknown")
    return found


def modes(backend: Backend) -> tuple[str, ...]:
    return backend.modes + (TUNED,) * bool(backend.levers)


def devices(names: Iterable[str], among: Collection[Backend]) -> list[str]:
    """Without repeats, if each is well formed and some backend may have it. The first of a kind needs no number."""
    found = list(dict.fromkeys(name.removesuffix(":0") for name in names))
    for name in found:
        if not (re.fullmatch(r"\w+(:[1-9][0-9]{0,2})?", name) and any(may_have(backend, name) for backend in among)):
            raise unknown("device", name, [*DEVICES, "cuda:1", *(d for backend in among for d in backend.devices)])
    return found


def may_have(backend: Backend, device: str) -> bool:
    """Its runtime has the last word."""
    return backend.any_device or device.partition(":")[0] in (*DEVICES, *backend.devices)


def kind(backend: Backend, task: Task) -> Kind | None:
    """How a backend implements a task, or None if it does not."""
    if task.driver == "network":
        return "composed" if all(name in backend.entries for name in task.ops) else None
    return backend.entries[task.name].kind if task.name in backend.entries else None


def conventions(backend: Backend, task: Task) -> dict[str, Any]:
    """The options that make the reference compute the variant of a task that the backend implements."""
    if task.driver != "network":
        return dict(backend.conventions.get(task.name, {}))
    parts = {name: dict(backend.conventions[name]) for name in task.ops if name in backend.conventions}
    return {"conventions": parts} if parts else {}
