"""Real text, as token ids. The id 0 is padding, 1 starts a text, 2 ends one, and 3 is any rare word."""

import hashlib
import io
import os
import re
import zipfile
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from refbench.reference.arrays import Array
from refbench.suite.datasets import MissingData, fetch

END, UNKNOWN = 2, 3
_SPECIAL = "", "<start>", "<end>", "<unknown>"
_GITHUB = "https://raw.githubusercontent.com/"
_PLAYS = f"{_GITHUB}karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/"
_REVIEWS = f"{_GITHUB}dennybritz/cnn-text-classification-tf/18762b459e21/data/rt-polaritydata/"
_REVIEW_FILES = {
    "rt-polarity.neg": "2d11cfbc790f1cd96d78339f41ce53ced1efa83cd22d37d6788fa3fe3d17e2fd",
    "rt-polarity.pos": "4134882974a28d0c7b5151256f0e33a6169984ee7372c279e673f1114f475d58",
}


@dataclass(frozen=True)
class Vocabulary:
    tokens: tuple[str, ...]

    @classmethod
    def of(cls, texts: list[list[str]], size: int) -> "Vocabulary":
        commonest = Counter(token for text in texts for token in text).most_common(size - len(_SPECIAL))
        return cls((*_SPECIAL, *(token for token, _ in commonest)))

    def encode(self, texts: list[list[str]], length: int) -> Array:
        """Each cut or padded to that length."""
        ids, rows = {token: index for index, token in enumerate(self.tokens)}, np.zeros((len(texts), length), int)
        for row, text in zip(rows, texts, strict=True):
            row[: len(text)] = [ids.get(token, UNKNOWN) for token in text[:length]]
        return rows

    def decode(self, ids: Array, separator: str = " ") -> str:
        return separator.join(self.tokens[index] for index in ids if index).partition(_SPECIAL[END])[0]


@cache
def shakespeare() -> tuple[Array, Vocabulary]:
    """1.1 million characters of plays."""
    checksum = "86c4e6aa9db7c042ec79f339dcb96d42b0075e16b8fc2e86bf0ca57e2dc565ed"
    letters = list(fetch("tinyshakespeare", "input.txt", checksum, _PLAYS).decode())
    vocabulary = Vocabulary.of([letters], 256)
    return vocabulary.encode([letters], len(letters))[0], vocabulary


@cache
def reviews() -> tuple[list[list[str]], Array]:
    """10,662 sentences from film reviews in a fixed shuffle, and whether each is positive."""
    halves = [fetch("rt-polarity", *file, _REVIEWS).decode().strip().split("\n") for file in _REVIEW_FILES.items()]
    labelled = [(_words(line), label) for label, lines in enumerate(halves) for line in lines]
    order = np.random.default_rng(0).permutation(len(labelled))
    return [labelled[i][0] for i in order], np.array([labelled[i][1] for i in order], float)


@cache
def translations() -> tuple[list[list[str]], list[list[str]], str]:
    """English sentences, a Spanish translation of each, and the file's checksum. No English sentence occurs twice."""
    path = Path(os.environ.get("REFBENCH_DATA", ""), "tatoeba", "spa-eng.zip").expanduser()
    try:
        content = path.read_bytes()
        lines = zipfile.ZipFile(io.BytesIO(content)).read("spa.txt").decode("utf-8-sig").splitlines()
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise MissingData(
            f"Cannot read spa.txt in {path} ({type(error).__name__}). Save spa-eng.zip from "
            "https://www.manythings.org/anki/ as tatoeba/spa-eng.zip in the folder that REFBENCH_DATA names."
        ) from error
    pairs = list(
        {tuple(_words(parts[0])): _words(parts[1]) for line in lines if len(parts := line.split("\t")) > 1}.items()
    )
    order = np.random.default_rng(0).permutation(len(pairs))
    return [list(pairs[i][0]) for i in order], [pairs[i][1] for i in order], hashlib.sha256(content).hexdigest()


def _words(line: str) -> list[str]:
    return re.findall(r"\w+(?:'\w+)?|[.?!]", line.lower())
