"""GPT-2."""

from collections.abc import Callable
from functools import partial
from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.blocks import norm_first
from refbench.reference.models.layers import normalize, numbered, token_loss
from refbench.reference.models.network import Network


def gpt(
    ops: Any,
    weights: Named,
    x: Array,
    *,
    heads: int = 2,
    generate: int = 0,
    temperature: float = 1.0,
    noise: Array = None,
) -> Named:
    """Embeddings with learned positions, causal blocks that normalize first and use GELU's tanh form, a norm, and the
    embeddings again as the head. Returns the `logits` of each next token.

    With `generate`, it continues x by so many `tokens`, keeping the keys and values of all before, and returns the
    logits that they came from. It picks greedily, or samples by Gumbel `noise` (generate, batch, vocabulary).
    """
    length = x.shape[1]
    cache: list[Array] = []
    if length + generate > weights["positions"].shape[0]:
        raise ValueError(f"x and what is generated have {length + generate} tokens, more than there are positions")

    def remember(layer: int, query: Array, key: Array, value: Array) -> Array:
        if generate:
            room = ops.zeros((*key.shape[:2], generate, key.shape[3]), key)
            cache.extend(ops.concat([part, room], axis=2) for part in (key, value))
        return ops.attention(query, key, value, causal=True)

    y = _blocks(ops, weights, ops.embedding(weights["embedding"], x) + weights["positions"][:length], heads, remember)
    if not generate:
        return {"logits": _head(ops, weights, y)}
    places = ops.indices(length + generate, x)

    def extend(logits: Array, *rest: Array) -> Any:
        *kept, place, shake = rest
        token, here = ops.argmax(logits + temperature * shake, axis=1), (places == place)[:, None]

        def recall(layer: int, query: Array, key: Array, value: Array) -> Array:
            kept[2 * layer], kept[2 * layer + 1] = (
                ops.where(here, key, kept[2 * layer]),
                ops.where(here, value, kept[2 * layer + 1]),
            )
            return ops.attention(query, kept[2 * layer], kept[2 * layer + 1], mask=(places <= place)[None, None, None])

        new = ops.embedding(weights["embedding"], token[:, None]) + ops.embedding(weights["positions"], place[None])
        following = _head(ops, weights, _blocks(ops, weights, new, heads, recall)[:, 0])
        return (following, *kept), (token, logits)

    shakes = ops.zeros((generate,), y) if noise is None else noise
    tokens, logits = ops.scan(extend, (_head(ops, weights, y[:, -1]), *cache), (places[length:], shakes))[1]
    return {"tokens": ops.permute(tokens, (1, 0)), "logits": ops.permute(logits, (1, 0, 2))}


def _blocks(ops: Any, weights: Named, y: Array, heads: int, attend: Callable[..., Array]) -> Array:
    for layer, name in enumerate(numbered(weights, "block")):
        y = norm_first(ops, weights, name, y, heads, partial(attend, layer), partial(ops.gelu, approximate=True))
    return y


def _head(ops: Any, weights: Named, y: Array) -> Array:
    return ops.matmul(normalize(ops, weights, "final_norm", y), weights["embedding"], transpose_b=True)


def _next_token_loss(ops: Any, weights: Named, x: Array, labels: Array, *, heads: int = 2) -> Array:
    """The loss is the cross-entropy."""
    return token_loss(ops, gpt(ops, weights, x, heads=heads)["logits"], labels)


GPT = Network(gpt, _next_token_loss)
