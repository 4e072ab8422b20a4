"""Models of one text."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.reference.models import gpt as gpt2
from refbench.reference.models import recurrent_text, transformers
from refbench.suite import corpora, pretrained
from refbench.suite.cases import Case, Draw
from refbench.suite.networks import text
from refbench.suite.networks.images import ERROR_RATE, shuffled
from refbench.suite.networks.records import ADAM, MOMENTUM, network_task, prediction, sizes
from refbench.suite.networks.text import LETTERS, NATS, continuing, next_tokens
from refbench.suite.networks.weights import blocks, layer, norm, recurrent
from refbench.suite.training import samples
from refbench.suite.training.recipe import Lesson, Predict, recipe

_TRANSFORMER = "embedding dense gelu layer_norm attention matmul cross_entropy"
_GENTLE = MOMENTUM | {"learning_rate": 0.02}
PROMPT = "The quickest way to find a bug is"


def _falling(rate: float, steps: int) -> dict[str, Any]:
    return {"rate": lambda step: rate * min((step + 1) / 30, max(1 - step / steps, 0.02)), "looks": 10}


def _gumbel(draw: Draw) -> Array:
    return draw.rng.gumbel(size=(5, 8, 19))


def _char_rnn(draw: Draw, batch: int = 8, tokens: int = 19, width: int = 6, size: int = 12) -> Tree:
    weights = {"embedding": draw.normal(tokens, width)} | recurrent(draw, "recurrent", "lstm", width, size)
    state = {name: draw.normal(1, batch, size) / 10 for name in ("state", "cell")}
    return {"weights": weights | layer(draw, "head", size, tokens, gain=1), "state": state}


_letters = partial(next_tokens, length=128, size=LETTERS)
_small, _large = sizes(
    _char_rnn,
    next_tokens,
    ADAM | {"learning_rate": 0.02},
    large=(partial(_char_rnn, tokens=LETTERS, width=64, size=256), _letters, 32),
    predict=False,
)
char_rnn = network_task(
    recurrent_text.CHAR_RNN,
    "embedding lstm dense cross_entropy",
    (_small, prediction("sampling", _small, _gumbel, temperature=0.5), _large),
    recipe(
        "shakespeare",
        partial(
            continuing,
            model=partial(_char_rnn, batch=32, tokens=LETTERS, width=32, size=128),
            batch=32,
            length=32,
            stateful=True,
        ),
        ADAM,
        1000,
        NATS,
        target=2.0,
        **_falling(0.01, 1000),
    ),
    integers=("x", "labels"),
)


def _sentiment(draw: Draw, tokens: int = 19, width: int = 6, size: int = 12, scale: float = 1) -> Tree:
    weights = {"embedding": scale * draw.normal(tokens, width)} | recurrent(draw, "recurrent", "gru", width, size)
    return {"weights": weights | layer(draw, "head", size, 1, gain=1)}


def _opinions(draw: Draw, batch: int, length: int = 11, size: int = 19) -> Tree:
    return {"x": text.tokens(draw, batch, length, size, padded=True), "labels": draw.integers(2, batch).astype(float)}


def _reviewing(draw: Draw) -> Lesson:
    sentences, labels = corpora.reviews()
    vocabulary = corpora.Vocabulary.of(sentences[1500:], 8000)
    x = vocabulary.encode([sentence or ["."] for sentence in sentences], 40)

    def show(predict: Predict) -> list[dict[str, Any]]:
        ours = ["a dull and tedious mess", "warm , funny and beautifully made", "too long , and not very funny"]
        chances = 1 / (1 + np.exp(-predict(vocabulary.encode([line.replace(",", "").split() for line in ours], 40))))
        return [
            samples.text(
                "The chance that it is praise",
                [f"{p:4.0%}  {line.replace(' ,', ',')}" for p, line in zip(chances, ours, strict=True)],
            )
        ]

    return Lesson(
        **_sentiment(draw, 8000, 32, 32, scale=0.05),
        batch=shuffled(draw, {"x": x[1500:], "labels": labels[1500:]}, 64),
        validation=(x[1000:1500], labels[1000:1500]),
        test=(x[:1000], labels[:1000]),
        score=lambda odds, truth: np.mean((odds > 0) != truth),
        baseline=("the commoner class", min(labels[:1000].mean(), 1 - labels[:1000].mean())),
        show=show,
    )


sentiment_rnn = network_task(
    recurrent_text.SENTIMENT_RNN,
    "embedding gru dense binary_cross_entropy",
    sizes(
        _sentiment,
        _opinions,
        MOMENTUM | {"learning_rate": 0.2},
        large=(partial(_sentiment, tokens=8000, width=128, size=128), partial(_opinions, length=100, size=8000), 64),
    ),
    recipe("reviews", _reviewing, ADAM, 600, ERROR_RATE, target=0.3, patience=5),
    integers=("x",),
)


def _gpt(draw: Draw, tokens: int = 19, length: int = 16, width: int = 32, depth: int = 2) -> Tree:
    tables = {
        "embedding": draw.normal(tokens, width) / math.sqrt(width),
        "positions": draw.normal(length, width) / math.sqrt(width),
    }
    return {"weights": tables | blocks(draw, "block", depth, width) | norm(draw, "final_norm", width)}


def _distilgpt2(draw: Draw) -> Tree:
    return {"weights": pretrained.distilgpt2(), "x": np.array([pretrained.distilgpt2_tokenizer().encode(PROMPT).ids])}


_real_size: dict[str, Any] = {"tokens": LETTERS, "length": 128, "width": 256, "depth": 4}
_small, _large = sizes(
    _gpt, next_tokens, _GENTLE, large=(partial(_gpt, **_real_size), _letters, 8), predict=False, heads=4
)
gpt = network_task(
    gpt2.GPT,
    _TRANSFORMER,
    (
        _small,
        prediction("generation", _small, _gumbel, generate=5, temperature=0.5),
        _large,
        Case("distilgpt2", _distilgpt2, {"predict": True, "heads": 12, "generate": 16}, items=16, download=True),
    ),
    recipe(
        "shakespeare",
        partial(continuing, model=partial(_gpt, tokens=LETTERS, length=64, width=64), batch=16, length=64),
        ADAM | {"heads": 4},
        1000,
        NATS,
        target=2.05,
        **_falling(0.006, 1000),
    ),
    integers=("x", "labels"),
)


def _bert(draw: Draw, tokens: int = 19, length: int = 11, width: int = 32, depth: int = 2) -> Tree:
    weights = _gpt(draw, tokens, length, width, depth)["weights"]
    renamed = {name.replace("final_norm", "head_norm"): value for name, value in weights.items()}
    more = norm(draw, "embedding_norm", width) | layer(draw, "head", width, width, gain=1)
    return {"weights": renamed | more | {"token_bias": draw.normal(tokens) / 20}}


def _hidden(draw: Draw, ids: Array) -> Tree:
    """15% of the tokens are asked for. Of those, 80% show as the id 1, 10% as another token, and 10% as they are."""
    asked, fate = draw.rng.random(ids.shape) < 0.15, draw.rng.random(ids.shape)
    shown = np.where(fate < 0.8, 1, np.where(fate < 0.9, draw.rng.permuted(ids), ids))
    return {"x": np.where(asked, shown, ids), "labels": ids * asked}


def _with_gaps(draw: Draw, batch: int, length: int = 11, size: int = 19) -> Tree:
    return _hidden(draw, text.tokens(draw, batch, length, size))


def _filling_in(draw: Draw) -> Lesson:
    (training, *held), vocabulary = text.plays(), corpora.shakespeare()[1]
    fixed = replace(draw, rng=np.random.default_rng(0))
    validation, test = (
        _hidden(fixed, text.windows(ids, np.arange(count) * 12, 12))
        for ids, count in zip(held, (1000, 4000), strict=True)
    )
    shares = np.bincount(training, minlength=LETTERS) / len(training)

    def show(predict: Predict) -> list[dict[str, Any]]:
        x = test["x"][:24]
        rows = np.where(x == 1, 0, x), np.where(x == 1, predict(x).argmax(2), x)
        return [
            samples.text(
                "With gaps, and filled in",
                ["".join(vocabulary.tokens[i] or "_" for i in ids.ravel()[:96]).replace("\n", " ") for ids in rows],
            )
        ]

    return Lesson(
        **_bert(draw, LETTERS, 12, 64),
        batch=lambda step: _hidden(draw, text.windows(training, draw.integers(len(training) - 12, 64), 12)),
        validation=(validation["x"], validation["labels"]),
        test=(test["x"], test["labels"]),
        score=text.cross_entropy,
        baseline=("how common each character is", -np.log(shares[test["labels"][test["labels"] > 0]]).mean()),
        show=show,
    )


masked_language_model = network_task(
    transformers.MASKED_LANGUAGE_MODEL,
    f"{_TRANSFORMER} positional_encoding",
    sizes(
        _bert,
        _with_gaps,
        _GENTLE,
        large=(partial(_bert, **_real_size), partial(_with_gaps, length=128, size=LETTERS), 8),
        heads=4,
    ),
    recipe(
        "shakespeare",
        _filling_in,
        ADAM | {"heads": 4},
        1500,
        "test cross-entropy per hidden character",
        target=2.1,
        **_falling(0.004, 1500),
    ),
    integers=("x", "labels"),
)
