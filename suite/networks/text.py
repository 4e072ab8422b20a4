"""Tokens for networks: made-up ones for checking, and lessons on real text."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import scipy

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.models.network import row
from refbench.reference.models.recurrent_text import START
from refbench.suite import corpora
from refbench.suite.cases import Builder, Draw
from refbench.suite.networks.images import shuffled
from refbench.suite.training import samples
from refbench.suite.training.recipe import Lesson, Predict

NATS = "test cross-entropy per token"
LETTERS, WORDS = 69, 2000
"""The sizes of the vocabularies."""


def tokens(draw: Draw, batch: int, length: int, size: int, padded: bool = False) -> Array:
    """Common and rare ids from 1, as in real text. If `padded`, all but the first row end early."""
    ids = 1 + (draw.rng.random((batch, length)) ** 2 * (size - 1)).astype(int)
    lengths = np.append(length, 1 + draw.integers(length, batch - 1)) if padded else np.full(batch, length)
    return ids * (np.arange(length) < lengths[:, None])


def next_tokens(draw: Draw, batch: int, length: int = 11, size: int = 19) -> Tree:
    ids = tokens(draw, batch, length + 1, size)
    return {"x": ids[:, :-1], "labels": ids[:, 1:]}


def pairs(draw: Draw, batch: int, length: int = 7, size: int = 19) -> Tree:
    return _pairs(tokens(draw, batch, length + 2, size, padded=True), tokens(draw, batch, length, size, padded=True))


def _pairs(source: Array, target: Array) -> Tree:
    return {"x": {"source": source, "target": np.insert(target[:, :-1], 0, START, 1)}, "labels": target}


def cross_entropy(predictions: Any, labels: Array) -> float:
    """Over the labels that are not 0."""
    logits = (predictions["logits"] if isinstance(predictions, dict) else predictions)[labels > 0]
    return float(
        -np.take_along_axis(scipy.special.log_softmax(logits, 1), labels[labels > 0, None], 1).mean(dtype=float)
    )


def bigram_entropy(before: Array, after: Array, test_before: Array, test_after: Array, size: int) -> float:
    """The cross-entropy of counting which token follows which, smoothed toward how common each is."""
    seen = np.bincount((before * size + after)[after > 0], minlength=size**2).reshape(size, size)
    counts = seen + 30 * (seen.sum(0) + 1) / (seen.sum() + size)
    return float(-np.log(counts / counts.sum(1, keepdims=True))[test_before, test_after][test_after > 0].mean())


def plays() -> tuple[Array, Array, Array]:
    """The first nine tenths for training, and the rest halved for validation and testing."""
    ids = corpora.shakespeare()[0]
    training, validation, test = np.split(ids, [len(ids) * 18 // 20, len(ids) * 19 // 20])
    return training, validation, test


def windows(ids: Array, starts: Array, length: int) -> Array:
    return ids[starts[:, None] + np.arange(length)]


def continuing(draw: Draw, model: Builder, batch: int, length: int, stateful: bool = False) -> Lesson:
    """Shakespeare's next character. If `stateful`, each row of a batch continues that of the batch before."""
    (training, *held), vocabulary = plays(), corpora.shakespeare()[1]
    share = (len(training) - length - 1) // batch
    offsets = count(0, length)

    def next_batch(step: int) -> Tree:
        starts = np.arange(batch) * share + next(offsets) % share if stateful else draw.integers(batch * share, batch)
        text = windows(training, starts, length + 1)
        return {"x": text[:, :-1], "labels": text[:, 1:]}

    def show(predict: Predict) -> list[dict[str, Any]]:
        prompt, new = vocabulary.encode([list("ROMEO:\n")], 7), 200 if stateful else length - 7
        noise = draw.rng.gumbel(size=(new, 1, LETTERS))
        texts = {t: predict(prompt, noise, temperature=t, generate=new)["tokens"][0] for t in (0.5, 1.0)}
        return [
            samples.text(f"At temperature {t}", [vocabulary.decode([*prompt[0], *ids], "")]) for t, ids in texts.items()
        ]

    validation, test = (windows(ids, np.linspace(0, len(ids) - length - 1, 500, dtype=int), length + 1) for ids in held)
    baseline = bigram_entropy(training[:-1], training[1:], test[:, :-1], test[:, 1:], LETTERS)
    return Lesson(
        **model(draw),
        batch=next_batch,
        validation=(validation[:250, :-1], validation[:250, 1:]),
        test=(test[:, :-1], test[:, 1:]),
        score=cross_entropy,
        baseline=("counting pairs of characters", baseline),
        show=show,
    )


def translating(draw: Draw, model: Callable[..., Tree], length: int = 8) -> Lesson:
    """English to Spanish, on the pairs that fit in `length` tokens."""
    english, spanish, checksum = corpora.translations()
    short = [i for i in range(len(english)) if 0 < len(english[i]) <= length > len(spanish[i])]
    sides = [english[i] for i in short], [[*spanish[i], "<end>"] for i in short]
    source, target = (
        corpora.Vocabulary.of([[w for w in text if w != "<end>"] for text in side[1250:]], WORDS) for side in sides
    )
    every = _pairs(source.encode(sides[0], length), target.encode(sides[1], length))
    test, validation, training = (row(every, rows) for rows in (np.s_[:1000], np.s_[1000:1250], np.s_[1250:]))

    def show(predict: Predict) -> list[dict[str, Any]]:
        given = row(test["x"], np.s_[:8])
        translated = zip(given["source"], predict(given, generate=length)["tokens"], strict=True)
        return [samples.text("Translations", [f"{source.decode(a)}  →  {target.decode(b)}" for a, b in translated])]

    baseline = bigram_entropy(training["x"]["target"], training["labels"], test["x"]["target"], test["labels"], WORDS)
    return Lesson(
        **model(draw),
        batch=shuffled(draw, training, 64),
        validation=(validation["x"], validation["labels"]),
        test=(test["x"], test["labels"]),
        score=cross_entropy,
        baseline=("counting pairs of Spanish words", baseline),
        show=show,
        data=checksum,
    )
