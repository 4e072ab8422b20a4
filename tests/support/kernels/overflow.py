"""Overflow and underflow, of values and of indices."""

import numpy as np

from . import parts
from .registry import fault


@fault("sigmoid")
def exp_over_exp(x):
    return np.exp(x) / (1 + np.exp(x))


@fault("tanh")
def ratio_of_exps(x):
    return np.expm1(2 * x) / (np.exp(2 * x) + 1)


@fault("softplus")
def unguarded_exp(x):
    return np.log1p(np.exp(x))


@fault("elu")
def branches_blended(x, alpha=1.0):
    return (x > 0) * x + (x <= 0) * np.expm1(x) * alpha


@fault("softmax")
def unshifted(x, axis=-1, scale=1.0):
    return np.exp(scale * x) / parts.tree_sum(np.exp(scale * x), axis)


@fault("softmax")
def global_peak(x, axis=-1, scale=1.0):
    powers = np.exp(scale * (x - x.max()))
    return powers / parts.tree_sum(powers, axis)


@fault("softmax")
def peak_starts_at_zero(x, axis=-1, scale=1.0):
    powers = np.exp(scale * (x - x.max(axis, keepdims=True, initial=0)))
    return powers / parts.tree_sum(powers, axis)


@fault("attention")
def running_peak_starts_at_zero(query, key, value, mask=None, causal=False, scale=None):
    logits = parts.scores(query, key, mask, causal, scale)
    powers = np.exp(logits - logits.max(-1, keepdims=True, initial=0))
    return powers @ parts.shared(value, query) / parts.tree_sum(powers)


@fault("reductions")
def maximum_starts_at_zero(x, statistic="sum", axis=-1, correction=0):
    if statistic == "maximum":
        return x.max(axis, initial=0)
    lines = np.ascontiguousarray(x.ravel() if axis is None else np.moveaxis(x, axis, -1))
    if statistic == "variance":
        return lines.var(-1, ddof=correction)
    return {"sum": np.sum, "mean": np.mean, "median": np.median, "norm": np.linalg.norm}[statistic](lines, axis=-1)


@fault("cross_entropy")
def log_of_underflow(logits, labels):
    return -parts.picked(np.log(np.maximum(parts.softmax(logits), np.finfo(logits.dtype).tiny)), labels).mean()


@fault("binary_cross_entropy")
def one_sided_softplus(logits, targets):
    return (np.log1p(np.exp(-logits)) + (1 - targets) * logits).mean()


@fault("embedding")
def offsets_in_int16(weight, ids):
    return weight.ravel()[(ids[..., None] * weight.shape[1] + np.arange(weight.shape[1])).astype(np.int16)]


@fault("rotary_embedding")
def positions_in_half(x, base=10000.0, start=0):
    positions = np.arange(start, start + x.shape[-2]).astype(np.float16).astype(x.dtype)
    return parts.rotate(x, positions[:, None] * parts.angles(x, base, 1)[0])


@fault("knn")
def best_distance_starts_at_1e9(x, y, queries, k=5):
    return parts.vote(np.minimum(parts.distances(queries, x), 1e9), y, k)
