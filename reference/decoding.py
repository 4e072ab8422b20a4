"""Searching a language model for its likeliest sequences."""

import numpy as np
import scipy

from refbench.reference.arrays import Array, Named


def beam_search(
    start: Array, embedding: Array, hidden_weight: Array, head: Array, *, width: int = 3, length: int = 6
) -> Named:
    """The `width` best sequences of `length` tokens that a search finds which keeps that many at each step.

    The model has the state h, at first `start` (batch, hidden). It gives the next token softmax(h @ head), and moves to
    tanh(embedding[token] + h @ hidden_weight). The token 0 ends a sequence: only zeros follow it, at no cost.
    Returns the `tokens` (batch, width, length) and their log probabilities as `scores`, the best first.
    """
    batch, vocabulary = len(start), len(embedding)
    states, scores, tokens = start[:, None], np.zeros((batch, 1), start.dtype), np.zeros((batch, 1, 0), int)
    only_zero, rows = np.where(np.arange(vocabulary) == 0, 0, -np.inf).astype(start.dtype), np.arange(batch)[:, None]
    for _ in range(length):
        ended = (tokens == 0).any(2, keepdims=True)
        offers = (scores[..., None] + np.where(ended, only_zero, scipy.special.log_softmax(states @ head, 2))).reshape(
            batch, -1
        )
        best = np.argsort(-offers, axis=1, kind="stable")[:, :width]
        (parents, chosen), scores = np.divmod(best, vocabulary), offers[rows, best]
        tokens = np.concatenate([tokens[rows, parents], chosen[..., None]], axis=2)
        states = np.tanh(embedding[chosen] + states[rows, parents] @ hidden_weight)
    if not 0 < width <= np.isfinite(scores).sum(1).min() or length < 1:
        raise ValueError(f"width must be from 1 to the number of sequences of this length, not {width}")
    return {"tokens": tokens, "scores": scores}
