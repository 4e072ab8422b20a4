"""Results get published, and error messages quote paths and settings. This takes out what belongs to a person."""

import getpass
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

_SECRET_NAME = re.compile("TOKEN|SECRET|PASS|KEY|CREDENTIAL|AUTH|COOKIE|PRIVATE|SIGNATURE", re.IGNORECASE)
_SECRET_VALUE = re.compile(r"(?![A-Z0-9]+_[A-Z0-9_]+$)(?=.*\d)(?=.*[A-Za-z])[^-\s]\S{11,}")
"""What a secret looks like under an innocent name."""
_ANYONES = (
    (r"(?:/home|/Users|\b[A-Za-z]:[\\/]+Users)[\\/]+(?:[^\\/:'\"]{1,64}(?=[\\/])|[^\\/\s:'\"]+)|/root\b", "~"),
    (r"(?<=://)[^/\s@]+@", ""),
    (r"\b(?:gh[pousr]_|github_pat_|hf_|sk-|xox[abp]-|AKIA)[\w-]{16,}", "[secret]"),
)


def scrubbed(text: str) -> str:
    """Without home folders, this user's name, passwords in addresses, or the secrets in this process's variables."""
    for value, stand_in in _own():
        text = text.replace(value, stand_in)
    for pattern, stand_in in _ANYONES:
        text = re.sub(pattern, stand_in, text)
    with suppress(OSError, KeyError):  # a container's user may have no name
        if (name := getpass.getuser()) != "root":  # which names nobody, and occurs in formulas
            text = re.sub(rf"(?<![A-Za-z0-9]){re.escape(name)}(?![A-Za-z0-9])", "[user]", text)
    return text


def is_secret(name: str, value: str) -> bool:
    """Of an environment variable, as far as can be told."""
    return bool(_SECRET_NAME.search(name) or _SECRET_VALUE.fullmatch(value))


@cache
def _own() -> list[tuple[str, str]]:
    """The longest first, so that no value is left in pieces by one that it contains."""
    found: dict[str, str] = {}
    for name, value in os.environ.items():
        joined = " ".join(value.split())  # as messages are stored
        if (is_secret(name, joined) and len(joined) >= 6) or len(joined) >= 20:
            found |= dict.fromkeys((value, joined), f"${name}")
    found |= {str(Path.home()): "~"} if len(Path.home().parts) > 2 else {}
    return sorted(found.items(), key=lambda item: -len(item[0]))
