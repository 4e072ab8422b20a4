"""Where refbench keeps what it can make again. An entry is written whole or not at all, and any may be missing."""

import hashlib
import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psutil

from refbench.suite import machine

_GENERATIONS = 3
"""Versions of refbench's code whose entries are kept."""


def folder() -> Path:
    if chosen := os.environ.get("REFBENCH_CACHE"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("refbench")


def entry(kind: str, key: object) -> Path:
    """The file for a key, under this very code on this kind of processor."""
    return _generation(folder() / kind) / hashlib.sha256(repr(key).encode()).hexdigest()[:32]


def store(path: Path, content: bytes | memoryview) -> None:
    if _edited():
        return
    with suppress(OSError):  # a full or read-only cache costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            Path(scratch, path.name).write_bytes(content)
            Path(scratch, path.name).replace(path)


@cache
def _generation(parent: Path) -> Path:
    own = parent / _code()
    with suppress(OSError):
        own.mkdir(parents=True, exist_ok=True)
        own.touch()
        for old in sorted(parent.glob("code-" + "[0-9a-f]" * 16), key=os.path.getmtime)[:-_GENERATIONS]:
            shutil.rmtree(old)
    return own


@cache
def _code() -> str:
    digest = hashlib.sha256(repr((machine.describe(), *map(version, ("numpy", "scipy", "ml-dtypes")))).encode())
    for file in _sources():
        digest.update(file.name.encode() + file.read_bytes())
    return f"code-{digest.hexdigest()[:16]}"


@cache
def _edited() -> bool:
    """Whether the files may no longer be the code that this process imported. Its start is known to a second."""
    return max(file.stat().st_mtime for file in _sources()) > float(psutil.Process().create_time()) - 1


def _sources() -> list[Path]:
    root = Path(__file__).resolve().parents[1]
    return [file for part in ("reference", "adapters", "suite") for file in sorted((root / part).rglob("*.py"))]
