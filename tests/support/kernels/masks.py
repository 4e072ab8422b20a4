"""Masks, padding and lengths that are applied wrongly."""

import numpy as np

from . import parts
from .registry import fault


@fault("attention")
def mask_subtracts_1e4(query, key, value, mask=None, causal=False, scale=None):
    logits = parts.scores(query, key, None, causal, scale)
    return parts.attend(logits if mask is None else np.where(mask, logits, logits - 1e4), value)


@fault("attention")
def mask_subtracts_1e9(query, key, value, mask=None, causal=False, scale=None):
    logits = parts.scores(query, key, None, causal, scale)
    return parts.attend(logits if mask is None else np.where(mask, logits, logits - 1e9), value)


@fault("attention")
def mask_fills_minus_1e4(query, key, value, mask=None, causal=False, scale=None):
    logits = parts.scores(query, key, mask, causal, scale)
    return parts.attend(np.where(np.isneginf(logits), -1e4, logits), value)


@fault("attention")
def mask_displaces_causal(query, key, value, mask=None, causal=False, scale=None):
    return parts.attend(parts.scores(query, key, mask, causal and mask is None, scale), value)


@fault("attention")
def mask_of_first_example(query, key, value, mask=None, causal=False, scale=None):
    return parts.attend(parts.scores(query, key, None if mask is None else mask[:1], causal, scale), value)


@fault("attention")
def mask_of_first_head(query, key, value, mask=None, causal=False, scale=None):
    return parts.attend(parts.scores(query, key, None if mask is None else mask[:, :1], causal, scale), value)


@fault("attention")
def mask_of_first_query(query, key, value, mask=None, causal=False, scale=None):
    return parts.attend(parts.scores(query, key, None if mask is None else mask[:, :, :1], causal, scale), value)


@fault("attention")
def causal_from_bottom_right(query, key, value, mask=None, causal=False, scale=None):
    logits = parts.scores(query, key, mask, False, scale)
    queries, keys = logits.shape[-2:]
    return parts.attend(np.where(np.tri(queries, keys, keys - queries if causal else keys), logits, -np.inf), value)


@fault("attention")
def causal_only_within_tiles(query, key, value, mask=None, causal=False, scale=None):
    logits = parts.scores(query, key, mask, False, scale)
    i, j = np.indices(logits.shape[-2:])
    return parts.attend(np.where(causal & (j > i) & (i // 64 == j // 64), -np.inf, logits), value)


@fault("attention")
def peak_includes_masked_keys(query, key, value, mask=None, causal=False, scale=None):
    peak = parts.scores(query, key, scale=scale).max(-1, keepdims=True)
    powers = np.exp(parts.scores(query, key, mask, causal, scale) - peak)
    return powers @ parts.shared(value, query) / parts.tree_sum(powers)


@fault("attention")
def nan_after_left_padding(query, key, value, mask=None, causal=False, scale=None):
    return parts.flash(parts.scores(query, key, mask, causal, scale), value, 16, guard=False)


@fault("additive_attention")
def masked_after_softmax(query, key, value, weight, mask=None):
    weights = parts.softmax(np.tanh(query[:, :, None] + key[:, None]) @ weight)
    return (weights if mask is None else weights * mask[:, None]) @ value


@fault("max_pool")
def padded_with_zeros(x, size=2, stride=2, padding="valid"):
    return parts.windows(x, size, stride, padding).max(0)


@fault("avg_pool")
def padding_always_counted(x, size=2, stride=2, padding="valid", count_padding=True):
    return parts.windows(x, size, stride, padding).mean(0) if size else x.mean((1, 2), keepdims=True)


@fault("lstm")
def state_runs_through_padding(x, input_weight, hidden_weight, bias, state=None, cell=None, lengths=None):
    return parts.lstm(x, input_weight, hidden_weight, bias, state, cell, lengths, rests=False)


@fault("dropout")
def scaled_by_kept_share(x, mask=None, rate=0.5):
    kept = np.random.default_rng(1).random(x.shape) >= rate if mask is None else mask
    return x * kept / float(kept.mean())


@fault("kl_divergence")
def zero_target_unguarded(log_prediction, target):
    return (target * (np.log(target) - log_prediction)).sum(-1).mean()


@fault("cross_entropy")
def class_zero_ignored(logits, labels):
    losses = -parts.picked(parts.log_softmax(logits), labels)
    return (losses if labels.ndim == 2 else losses * (labels != 0)).mean()


@fault("sampled_softmax")
def accidental_hits_kept(x, weight, bias, labels, samples, counts):
    logits = x @ weight.T + bias - np.log(counts)
    return -parts.log_softmax(np.column_stack([parts.picked(logits, labels), logits[:, samples]]))[:, 0].mean()


@fault("adam")
def skips_zero_gradients(weight, gradients, learning_rate=0.001, beta1=0.9, beta2=0.999, eps=1e-8):
    first, second = parts.adam_moments(gradients, beta1, beta2)
    return parts.descend(weight, learning_rate * first / (np.sqrt(second) + eps) * (gradients != 0))
