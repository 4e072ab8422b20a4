"""Beam search."""

import math
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Scanned
from refbench.adapters.trees import Tree


def beam_search(
    xp: Any, start: Tensor, embedding: Tensor, hidden_weight: Tensor, head: Tensor, *, width: int, length: int
) -> Tree:
    """Beams are rows, each example's together. All but its first are impossible at the start."""
    batch, vocabulary = start.shape[0], embedding.shape[0]
    beams, words, places = (xp.indices(size, start) for size in (batch * width, vocabulary, length))

    def step(states: Tensor, scores: Tensor, ended: Tensor, tokens: Tensor, place: Tensor) -> Scanned:
        costs = xp.where(
            ended[:, None], xp.where(words == 0, xp.zeros_like(head[0]), -math.inf), xp.log_softmax(states @ head, -1)
        )
        offers = xp.reshape(scores[:, None] + costs, (batch, -1))
        best = xp.top_indices(offers, width)
        best = xp.take_along_axis(best, xp.argsort(-xp.take_along_axis(offers, best, axis=1)), axis=1)
        scores, best = xp.reshape(xp.take_along_axis(offers, best, axis=1), (-1,)), xp.reshape(best, (-1,))
        parents, word = beams // width * width + best // vocabulary, best % vocabulary
        states = xp.tanh(xp.take_rows(embedding, word) + xp.take_rows(states, parents) @ hidden_weight)
        return (states, scores, word == 0, xp.where(places == place, word[:, None], xp.take_rows(tokens, parents))), ()

    scores = xp.where(beams % width == 0, xp.zeros((batch * width,), start), -math.inf)
    first = xp.take_rows(start, beams // width), scores, beams < 0, 0 * (beams[:, None] + places)
    (_, scores, _, tokens), _ = xp.scan(step, first, (places,))
    return {"tokens": xp.reshape(tokens, (batch, width, length)), "scores": xp.reshape(scores, (batch, width))}
