"""Attention."""

import torch
from torch.nn import functional

from refbench.adapters.backend import Tensor


def attention(query: Tensor, key: Tensor, value: Tensor, *, mask: Tensor, causal: bool, scale: float | None) -> Tensor:
    if causal and mask is not None:  # torch takes one or the other
        mask, causal = mask & _past(query.shape[2], key.shape[2], query), False
    grouped = key.shape[1] != query.shape[1]
    return functional.scaled_dot_product_attention(
        query, key, value, mask, is_causal=causal, scale=scale, enable_gqa=grouped
    )


def multi_head_attention(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    *,
    memory: Tensor,
    mask: Tensor,
    heads: int,
    causal: bool,
    need_weights: bool = True,
) -> Tensor:
    """As nn.MultiheadAttention calls it by default: time first, and returning the attention weights too."""
    query = x.transpose(0, 1)
    source = query if memory is None else memory.transpose(0, 1)
    allowed = None if mask is None else mask.repeat_interleave(heads, 0)
    if causal:
        allowed = _past(len(query), len(source), x) & (True if allowed is None else allowed)
    projections = weight[:3].mT.flatten(0, 1), bias[:3].flatten()
    y, _ = functional.multi_head_attention_forward(
        *(query, source, source, x.shape[2], heads, *projections, None, None, False, 0.0, weight[3].T, bias[3]),
        need_weights=need_weights,
        attn_mask=None if allowed is None else ~allowed,
    )
    return y.transpose(0, 1)


def _past(queries: int, keys: int, like: Tensor) -> Tensor:
    return torch.ones(queries, keys, dtype=torch.bool, device=like.device).tril()
