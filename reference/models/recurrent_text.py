"""Recurrent networks over token ids (batch, time). Where lengths differ, the id 0 pads the end."""

from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.layers import affine, recurrent, token_loss
from refbench.reference.models.network import Network

START = 1
"""The id that a translation begins from."""


def char_rnn(ops: Any, weights: Named, x: Array, *, temperature: float = 1.0, noise: Array = None) -> Named:
    """An embedding, an LSTM and a head. Returns the `logits` of each next token.

    Given Gumbel `noise` (new tokens, batch, vocabulary), it continues x, each time with the token that has the largest
    logit + temperature·noise, which is a sample. It then returns those `tokens`, and the logits that they came from.
    """
    logits, state = _read(ops, weights, x, {})
    if noise is None:
        return {"logits": logits}

    def sample(logits: Array, state: Array, cell: Array, noise: Array) -> Any:
        token = ops.argmax(logits + temperature * noise, axis=1)
        following, after = _read(ops, weights, token[:, None], {"state": state, "cell": cell})
        return (following[:, 0], after["state"], after["cell"]), (token, logits)

    tokens, logits = ops.scan(sample, (logits[:, -1], state["state"], state["cell"]), (noise,))[1]
    return {"tokens": ops.permute(tokens, (1, 0)), "logits": ops.permute(logits, (1, 0, 2))}


def _stateful_loss(ops: Any, weights: Named, x: Array, labels: Array, *, state: Named) -> tuple[Array, Named]:
    """The loss is the cross-entropy. Each batch continues from the LSTM's `state` and `cell` after the last."""
    logits, state = _read(ops, weights, x, state)
    return token_loss(ops, logits, labels), state


def _read(ops: Any, weights: Named, x: Array, state: Named) -> tuple[Array, Named]:
    y = recurrent(ops, weights, "recurrent", "lstm", ops.embedding(weights["embedding"], x), **state)
    return affine(ops, weights, "head", y.pop("output")), y


def sentiment_rnn(ops: Any, weights: Named, x: Array) -> Array:
    """An embedding, a GRU that stops at the padding, and a head: the log odds that each text is positive."""
    y = recurrent(ops, weights, "recurrent", "gru", ops.embedding(weights["embedding"], x), lengths=_lengths(ops, x))
    return affine(ops, weights, "head", y["state"][0])[:, 0]


def _sentiment_loss(ops: Any, weights: Named, x: Array, labels: Array) -> Array:
    """The loss is the cross-entropy of labels that are 0.0 or 1.0."""
    return ops.binary_cross_entropy(sentiment_rnn(ops, weights, x), labels)


def encoder_decoder(ops: Any, weights: Named, x: Named, *, generate: int = 0) -> Named:
    """A bidirectional GRU reads x["source"]. A GRU starts from its states, reads x["target"], and attends to its
    outputs: additively if there is a score_weight, and else by products. Returns the `logits` of each next token.

    With `generate`, it translates greedily for so many `tokens` instead, from the id 1.
    """
    source = x["source"]
    embedded = ops.embedding(weights["source_embedding"], source)
    encoded = recurrent(ops, weights, "encoder", "gru", embedded, lengths=_lengths(ops, source))
    memory, start = encoded["output"], ops.concat([encoded["state"][0], encoded["state"][1]], axis=1)[None]
    keys = affine(ops, weights, "key", memory)

    def decode(tokens: Array, state: Array) -> Any:
        y = recurrent(ops, weights, "decoder", "gru", ops.embedding(weights["target_embedding"], tokens), state=state)
        if "score_weight" in weights:
            queries = affine(ops, weights, "query", y["output"])
            context = ops.additive_attention(queries, keys, memory, weights["score_weight"], mask=source > 0)
        else:
            one_head = y["output"][:, None], keys[:, None], memory[:, None]
            context = ops.attention(*one_head, mask=(source > 0)[:, None, None], scale=1.0)[:, 0]
        mixed = ops.tanh(affine(ops, weights, "mixing", ops.concat([y["output"], context], axis=2)))
        return affine(ops, weights, "head", mixed), y["state"]

    if not generate:
        return {"logits": decode(x["target"], start)[0]}

    def pick(token: Array, state: Array, _: Array) -> Any:
        logits, state = decode(token[:, None], state)
        token = ops.argmax(logits[:, 0], axis=1)
        return (token, state), (token, logits[:, 0])

    tokens, logits = ops.scan(pick, (0 * source[:, 0] + START, start), (ops.indices(generate, source),))[1]
    return {"tokens": ops.permute(tokens, (1, 0)), "logits": ops.permute(logits, (1, 0, 2))}


def _translation_loss(ops: Any, weights: Named, x: Named, labels: Array) -> Array:
    """The loss is the cross-entropy of the labels that are not padding."""
    return token_loss(ops, encoder_decoder(ops, weights, x)["logits"], labels, padded=True)


def _lengths(ops: Any, ids: Array) -> Array:
    return ops.sum(ops.astype(ids > 0, ids.dtype), axis=1)


CHAR_RNN, SENTIMENT_RNN = Network(char_rnn, _stateful_loss), Network(sentiment_rnn, _sentiment_loss)
ENCODER_DECODER = Network(encoder_decoder, _translation_loss)
