"""Makes a side's interpreter ready to run this refbench. All that it installs goes into the cache folder."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import date
from importlib.metadata import distributions
from pathlib import Path
from urllib.parse import unquote

from filelock import FileLock
from packaging.requirements import Requirement

import refbench
from refbench.suite import caches
from refbench.suite.comparing.sides import Side
from refbench.suite.privacy import scrubbed
from refbench.suite.running.interpreter import Interpreter
from refbench.suite.usage import UsageError

_NEEDED = {"numpy": "numpy>=1.26.1", "scipy": "scipy", "ml_dtypes": "ml-dtypes", "psutil": "psutil"}
"""What a worker imports. An older NumPy cannot read the arrays that it is sent."""
_PROBE = """
import importlib.metadata, importlib.util, json, sys
found = [name for name in sys.argv[1:] if importlib.util.find_spec(name)]
numpy = importlib.metadata.version("numpy") if "numpy" in found else None
print(json.dumps([sys.version_info[:2], found, numpy]))
"""


class CannotInstall(UsageError):
    pass


@dataclass(frozen=True)
class Environment:
    label: str
    interpreter: Interpreter
    modules: frozenset[str]
    """Those of the backends' that it has."""


def prepare(
    side: Side, modules: Collection[str], companions: Iterable[str], say: Callable[[str], None], build: bool = True
) -> Environment:
    """`companions` are installed beside a side's requirements. Without `build`, only wheels will do."""
    python, variables = side.python or sys.executable, dict(side.variables)
    if side.requirements:
        python = _built(side, [*side.requirements, *companions, *_NEEDED.values()], say, build)
    version, found, numpy = _probe(python, [*modules, *_NEEDED], variables)
    if version < [3, 11]:
        raise UsageError(f"{python} is Python {'.'.join(map(str, version))}, and a side needs 3.11 or newer.")
    if numpy and not Requirement(_NEEDED["numpy"]).specifier.contains(numpy, prereleases=True):
        raise UsageError(f"{python} has NumPy {numpy}, and refbench needs {_NEEDED['numpy']}.")
    if Path(python).parent == Path(sys.executable).parent and Path(python).samefile(sys.executable):
        return Environment(side.label, Interpreter(variables=variables), frozenset(found))

    # This environment's packages stay off the path, or they would take the place of the side's own.
    path = [str(_only_refbench()), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    if missing := [name for name in _NEEDED if name not in found]:
        path.append(str(_supplement(python, version, missing, numpy, say)))
    if not side.requirements:
        variables.setdefault("PYTHONPYCACHEPREFIX", str(caches.folder() / "bytecode"))
    return Environment(side.label, Interpreter(python, tuple(path), variables), frozenset([*found, *missing]))


def _probe(python: str, modules: list[str], variables: dict[str, str]) -> tuple[list[int], list[str], str | None]:
    try:
        done = subprocess.run(
            [python, "-B", "-c", _PROBE, *modules],
            capture_output=True,
            timeout=60,
            env=os.environ | variables | {"PYTHONSAFEPATH": "1"},
            stdin=subprocess.DEVNULL,
            check=True,
        )
        version, found, numpy = json.loads(done.stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError, subprocess.SubprocessError) as error:
        raise UsageError(f"{python} does not work as a Python interpreter.") from error
    return version, found, numpy


def _cached(key: object, fill: Callable[[Path], None]) -> Path:
    """A folder that is filled once. One that was left unfinished, or has lost part of a file, is filled again."""
    folder = caches.folder() / "environments" / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not _whole(folder):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
            sizes = {str(file.relative_to(folder)): file.lstat().st_size for file in files if file.suffix != ".pyc"}
            (folder / "finished").write_text(json.dumps(sizes))
    return folder


def _whole(folder: Path) -> bool:
    try:
        sizes = json.loads((folder / "finished").read_bytes())
        return all((folder / name).lstat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False


def _only_refbench() -> Path:
    package = Path(refbench.__file__).parent
    return _cached(package, lambda folder: (folder / "refbench").symlink_to(package, target_is_directory=True))


def _built(side: Side, requirements: list[str], say: Callable[[str], None], build: bool) -> str:
    """What the requirements leave open gets this environment's version if it can, so that little else differs."""
    base = side.python or sys.executable
    preferred = sorted(f"{d.name}=={d.version.partition('+')[0]}" for d in distributions() if d.name)
    settings = {
        name: value
        for name, value in (os.environ | side.variables).items()
        if re.match("UV_.*(INDEX|LINKS|BACKEND)", name)
    }

    def fill(folder: Path) -> None:
        say(f"Installing {side.label}")
        python, wheels = str(folder / "env" / "bin" / "python"), [] if build else ["--no-build"]
        (folder / "pins.txt").write_text("\n".join(preferred), "utf-8")
        _uv(folder, side.variables, "venv", "env", "--python", base)
        _uv(
            folder,
            side.variables,
            "pip",
            "compile",
            "-",
            "-o",
            "pins.txt",
            "--python",
            python,
            *wheels,
            given=requirements,
        )
        _uv(folder, side.variables, "pip", "sync", "pins.txt", "--python", python, *wheels)

    key = str(Path(base).resolve()), sorted(requirements), [*map(_edition, side.requirements)], preferred, settings
    return str(_cached(key, fill) / "env" / "bin" / "python")


def _edition(text: str) -> str:
    """What else tells one installation of a requirement from another: a file's contents, or the day if it is open."""
    requirement = Requirement(text)
    if (requirement.url or "").startswith("file://") and (file := Path(unquote(requirement.url or "")[7:])).is_file():
        return hashlib.sha256(file.read_bytes()).hexdigest()
    exact = any(part.operator.startswith("==") and "*" not in part.version for part in requirement.specifier)
    return "" if exact else str(date.today())


def _supplement(
    python: str, version: list[int], missing: list[str], numpy: str | None, say: Callable[[str], None]
) -> Path:
    """What a worker needs and someone's own environment lacks, in a folder beside it."""

    def fill(folder: Path) -> None:
        say(f"Fetching {', '.join(missing)}, which {python} lacks. Its environment stays as it is.")
        wanted = [*(_NEEDED[name] for name in missing), *([f"numpy=={numpy}"] if numpy else [])]
        kept = ["--no-emit-package", "numpy"] if numpy else []
        _uv(folder, {}, "pip", "compile", "-", "-o", "pins.txt", "--python", python, *kept, given=wanted)
        _uv(folder, {}, "pip", "install", "--no-deps", "-r", "pins.txt", "--target", "packages", "--python", python)

    return _cached((python, version, missing, numpy), fill) / "packages"


def _uv(folder: Path, variables: dict[str, str], *arguments: str, given: Iterable[str] = ()) -> None:
    from uv import find_uv_bin

    done = subprocess.run(
        [find_uv_bin(), "--quiet", "--no-python-downloads", *arguments],
        cwd=folder,
        env=os.environ | variables,
        input="\n".join(given),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise CannotInstall(f"uv cannot install that: {scrubbed(' '.join(done.stderr.split()))[:600]}")
