"""Models from one text to another, and the search for their best answer."""

import math
from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference import decoding
from refbench.reference.models import recurrent_text, transformers
from refbench.suite.cases import Builder, Case, Draw
from refbench.suite.judging.slices import whole
from refbench.suite.networks.records import ADAM, MOMENTUM, network_task, prediction, run_of, sizes
from refbench.suite.networks.text import NATS, WORDS, pairs, translating
from refbench.suite.networks.weights import blocks, layer, norm, recurrent
from refbench.suite.precision import WIDE_DTYPES
from refbench.suite.stress import stressed
from refbench.suite.task import Task
from refbench.suite.training.recipe import Recipe, recipe

_sentences = partial(pairs, length=24, size=WORDS)


def _on_tatoeba(name: str, model: Builder, rate: float, **options: Any) -> Recipe:
    lesson = partial(translating, model=partial(model, tokens=WORDS))
    return recipe(
        name,
        lesson,
        ADAM | options,
        800,
        NATS,
        target=2.0,
        rate=lambda step: rate * min((step + 1) / 50, max(1 - step / 800, 0.02)),
        looks=10,
    )


def _encoder_decoder(draw: Draw, tokens: int = 19, size: int = 6, additive: bool = True) -> Tree:
    weights = {f"{side}_embedding": draw.normal(tokens, 2 * size) / 2 for side in ("source", "target")}
    weights |= recurrent(draw, "encoder", "gru", 2 * size, size, 2) | recurrent(
        draw, "decoder", "gru", 2 * size, 2 * size
    )
    weights |= layer(draw, "mixing", 4 * size, 2 * size, gain=1) | layer(draw, "head", 2 * size, tokens, gain=1)
    weights |= {"key_weight": draw.weight(2 * size, 2 * size)}
    scoring = layer(draw, "query", 2 * size, 2 * size, gain=1) | {
        "score_weight": draw.normal(2 * size) / math.sqrt(size)
    }
    return {"weights": weights | (scoring if additive else {})}


_BOLD = MOMENTUM | {"learning_rate": 0.5}
_small, _large = sizes(
    _encoder_decoder,
    pairs,
    _BOLD,
    large=(partial(_encoder_decoder, tokens=WORDS, size=128), _sentences, 32),
    predict=False,
)
encoder_decoder = network_task(
    recurrent_text.ENCODER_DECODER,
    "embedding gru dense tanh attention additive_attention cross_entropy",
    (
        _small,
        run_of("multiplicative", partial(_encoder_decoder, additive=False), pairs, _BOLD, 8),
        prediction("translation", _small, generate=5),
        _large,
    ),
    _on_tatoeba("additive", partial(_encoder_decoder, size=32), 0.01),
    _on_tatoeba("multiplicative", partial(_encoder_decoder, size=32, additive=False), 0.01),
    integers=("x", "labels"),
)


def _transformer(draw: Draw, tokens: int = 19, width: int = 32, depth: int = 1) -> Tree:
    weights = {f"{side}_embedding": draw.normal(tokens, width) / math.sqrt(width) for side in ("source", "target")}
    weights |= blocks(draw, "encoder", depth, width) | blocks(draw, "decoder", depth, width, ("self", "cross"))
    weights |= norm(draw, "encoder_norm", width) | norm(draw, "decoder_norm", width)
    return {"weights": weights | layer(draw, "head", width, tokens, gain=1)}


_small, _large = sizes(
    _transformer,
    pairs,
    MOMENTUM,
    large=(partial(_transformer, tokens=WORDS, width=256, depth=3), _sentences, 32),
    predict=False,
    heads=4,
)
transformer = network_task(
    transformers.TRANSFORMER,
    "embedding dense relu layer_norm attention positional_encoding cross_entropy",
    (_small, prediction("translation", _small, generate=5), _large),
    _on_tatoeba("tatoeba", partial(_transformer, width=64), 0.006, heads=4),
    integers=("x", "labels"),
)


def _language_model(draw: Draw, batch: int = 7, tokens: int = 6, size: int = 12) -> Tree:
    """Few tokens, so that many sequences end early and must still compete."""
    weights = {
        "embedding": draw.normal(tokens, size),
        "hidden_weight": draw.weight(size, size),
        "head": 2 * draw.weight(size, tokens),
    }
    return {"start": np.tanh(draw.normal(batch, size))} | weights


beam_search = Task(
    decoding.beam_search,
    (
        *stressed(Case("few_tokens", _language_model), "head", only="strided transposed"),
        Case("greedy", _language_model, {"width": 1, "length": 9}),
        Case("wider_than_the_vocabulary", _language_model, {"width": 9, "length": 3}, "stress"),
        Case("words", partial(_language_model, batch=16, tokens=2000, size=128), {"width": 4, "length": 12}, items=16),
    ),
    axes={
        "start": "examples units",
        "embedding": "tokens units",
        "hidden_weight": "units units",
        "head": "units tokens",
    },
    slices=whole,
    decides=True,
    dtypes=WIDE_DTYPES,
)
