"""Attention."""

from keras import layers, ops

from refbench.adapters.backend import Tensor
from refbench.adapters.tensorflow.layers import built, given_weights


def attention(query: Tensor, key: Tensor, value: Tensor, *, mask: Tensor, causal: bool, scale: float | None) -> Tensor:
    time_first = (ops.swapaxes(x, 1, 2) for x in (query, key, value))
    return ops.swapaxes(ops.dot_product_attention(*time_first, mask=mask, scale=scale, is_causal=causal), 1, 2)


def multi_head_attention(
    x: Tensor, weight: Tensor, bias: Tensor, *, memory: Tensor, mask: Tensor, heads: int, causal: bool
) -> Tensor:
    source = x if memory is None else memory
    shapes = tuple(x.shape), tuple(source.shape)
    layer = built(layers.MultiHeadAttention, x.dtype.name, *shapes, num_heads=heads, key_dim=x.shape[-1] // heads)
    parts = (part[index] for index in range(4) for part in (weight, bias))
    with given_weights(layer, [ops.reshape(part, own.shape) for part, own in zip(parts, layer.weights, strict=True)]):
        return layer(x, source, attention_mask=mask, use_causal_mask=causal)


def additive_attention(query: Tensor, key: Tensor, value: Tensor, weight: Tensor, *, mask: Tensor) -> Tensor:
    layer = built(
        layers.AdditiveAttention, query.dtype.name, *(tuple(x.shape) for x in (query, value, key)), listed=True
    )
    with given_weights(layer, [weight]):
        return layer([query, value, key], mask=None if mask is None else [None, mask])
