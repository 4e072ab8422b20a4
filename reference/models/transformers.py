"""Transformers with an encoder."""

from functools import partial
from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.blocks import norm_first, norm_last
from refbench.reference.models.layers import affine, conv, normalize, numbered, token_loss
from refbench.reference.models.network import Network, classifier
from refbench.reference.models.recurrent_text import START


def transformer(ops: Any, weights: Named, x: Named, *, heads: int = 2, generate: int = 0) -> Named:
    """Vaswani's encoder of x["source"] and causal decoder of x["target"], with sinusoidal positions, ReLU, and a norm
    after each sum and at the end of each stack. The id 0 is padding. Returns the `logits` of each next token.

    With `generate`, it translates greedily for so many `tokens` instead, from the id 1.
    """

    def embedded(side: str, ids: Array) -> Array:
        table = weights[f"{side}_embedding"]
        return ops.positional_encoding(ops.embedding(table, ids) * table.shape[1] ** 0.5)

    to_source, memory = partial(ops.attention, mask=(x["source"] > 0)[:, None, None]), embedded("source", x["source"])
    for name in numbered(weights, "encoder"):
        memory = norm_last(ops, weights, name, memory, heads, to_source, ops.relu)
    cross = normalize(ops, weights, "encoder_norm", memory), to_source

    def decode(ids: Array) -> Array:
        y = embedded("target", ids)
        for name in numbered(weights, "decoder"):
            y = norm_last(ops, weights, name, y, heads, partial(ops.attention, causal=True), ops.relu, cross)
        return affine(ops, weights, "head", normalize(ops, weights, "decoder_norm", y))

    if not generate:
        return {"logits": decode(x["target"])}
    places = ops.indices(generate, x["source"])

    def pick(ids: Array, place: Array) -> Any:
        logits = ops.sum(decode(ids) * ops.one_hot(place, generate, memory.dtype)[:, None], axis=1)
        token = ops.argmax(logits, axis=1)
        return (ops.where(places == place + 1, token[:, None], ids),), (token, logits)

    tokens, logits = ops.scan(pick, (0 * (x["source"][:, :1] + places) + START,), (places,))[1]
    return {"tokens": ops.permute(tokens, (1, 0)), "logits": ops.permute(logits, (1, 0, 2))}


def _translation_loss(ops: Any, weights: Named, x: Named, labels: Array, *, heads: int = 2) -> Array:
    """The loss is the cross-entropy of the labels that are not padding."""
    return token_loss(ops, transformer(ops, weights, x, heads=heads)["logits"], labels, padded=True)


def masked_language_model(ops: Any, weights: Named, x: Array, *, heads: int = 2) -> Array:
    """BERT: normalized embeddings with learned positions, blocks that see both ways, and logits for every place from
    a dense layer, GELU, a norm and the embeddings again.
    """
    y = ops.positional_encoding(ops.embedding(weights["embedding"], x), table=weights["positions"])
    y = normalize(ops, weights, "embedding_norm", y)
    for name in numbered(weights, "block"):
        y = norm_last(ops, weights, name, y, heads, ops.attention, ops.gelu)
    y = normalize(ops, weights, "head_norm", ops.gelu(affine(ops, weights, "head", y)))
    return ops.matmul(y, weights["embedding"], transpose_b=True) + weights["token_bias"]


def _hidden_token_loss(ops: Any, weights: Named, x: Array, labels: Array, *, heads: int = 2) -> Array:
    """The loss is the cross-entropy of the tokens that x hides. The other labels are 0."""
    return token_loss(ops, masked_language_model(ops, weights, x, heads=heads), labels, padded=True)


def vision_transformer(ops: Any, weights: Named, x: Array, *, heads: int = 2) -> Array:
    """ViT: a class token and the image's projected patches, with learned positions, through blocks that normalize
    first. The head reads the class token.
    """
    patches = conv(ops, weights, "patches", x, weights["patches_weight"].shape[0], "valid")
    batch, width = x.shape[0], patches.shape[3]
    y = ops.concat(
        [weights["class_token"] + ops.zeros((batch, 1, width), x), ops.reshape(patches, (batch, -1, width))], axis=1
    )
    y = ops.positional_encoding(y, table=weights["positions"])
    for name in numbered(weights, "block"):
        y = norm_first(ops, weights, name, y, heads, ops.attention, ops.gelu)
    return affine(ops, weights, "head", normalize(ops, weights, "final_norm", y[:, 0]))


TRANSFORMER, VISION_TRANSFORMER = Network(transformer, _translation_loss), classifier(vision_transformer)
MASKED_LANGUAGE_MODEL = Network(masked_language_model, _hidden_token_loss)
