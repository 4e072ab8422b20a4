"""A side of a comparison: an interpreter or requirements, and environment variables."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from refbench.suite.privacy import is_secret, scrubbed
from refbench.suite.usage import UsageError


@dataclass(frozen=True)
class Side:
    python: str | None = None
    """None for this one. With requirements, it is what their environment is built on."""
    requirements: tuple[str, ...] = ()
    variables: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "Side":
        """Words as in a shell: NAME=VALUE, an interpreter, or a requirement. A lone dot changes nothing."""
        try:
            words = [text] if os.path.isfile(text) else shlex.split(text)  # noqa: PTH113, since Path raises on long text
        except ValueError as error:
            raise UsageError(f"Cannot read the side {text!r}: {error}.") from error
        if not words:
            raise UsageError("A side is empty. For this environment, give a dot.")
        pythons, requirements, variables = [], [], {}
        for word in words:
            if setting := re.fullmatch(r"([A-Za-z_]\w*)=(?!=)(.*)", word, re.DOTALL):
                variables[setting[1]] = _setting(*setting.groups())
            elif word.endswith(".whl") and "@" not in word:
                requirements.append(f"{Path(word).name.partition('-')[0]} @ {_existing(word).as_uri()}")
            elif re.fullmatch(r"python[\d.]*|[^@<>=!]*[/\\].*", word) or (
                word != "." and Path(word, "bin", "python").exists()
            ):
                pythons.append(interpreter(word))
            elif word != ".":
                requirements.append(_requirement(word))
        if len(pythons) > 1:
            raise UsageError(f"The side {text!r} names {len(pythons)} interpreters.")
        return cls(next(iter(pythons), None), tuple(requirements), variables)

    @property
    def packages(self) -> set[str]:
        return {canonicalize_name(Requirement(each).name) for each in self.requirements}

    @property
    def label(self) -> str:
        """It gets published, so it has no secret and no more of a path than tells environments apart."""
        settings = (f"{name}={'…' if is_secret(name, value) else value}" for name, value in self.variables.items())
        python = ["/".join(Path(self.python).parts[-3:])] if self.python else []
        requirements = (re.sub(r" ?@ .*/", " @ ", re.sub(r"[?#].*", "", each)) for each in self.requirements)
        return scrubbed(" ".join([*python, *requirements, *settings])) or "this environment"


def _setting(name: str, value: str) -> str:
    if name == "OMP_NUM_THREADS" and not (value.isdecimal() and int(value)):
        raise UsageError(f"OMP_NUM_THREADS must be a whole number above zero, not {value!r}.")
    if name.islower() and re.fullmatch(r"\d[\w.+*!-]*", value):
        raise UsageError(f"{name}={value} would set a variable. For that release, write {name}=={value}.")
    return value


def _existing(word: str) -> Path:
    """Links stay as they are, since a virtual environment's interpreter is one."""
    if not (path := Path(word).expanduser().absolute()).exists():
        raise UsageError(f"There is no {word}.")
    return path


def interpreter(word: str) -> str:
    path = _existing(shutil.which(word) or word)
    if path.is_dir():
        path = _existing(str(path / "bin" / "python"))
    return str(path)


def _requirement(word: str) -> str:
    try:
        return str(Requirement(word))
    except InvalidRequirement as error:
        raise UsageError(f"{word!r} is no interpreter, NAME=VALUE or requirement such as torch==2.13.0.") from error
