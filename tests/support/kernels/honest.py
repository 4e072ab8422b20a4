"""Stable rewrites of activations and layers, in the working precision."""

import math

import numpy as np
from scipy import special

from . import parts
from .registry import honest


@honest("sigmoid")
def two_branches(x):
    return parts.sigmoid(x)


@honest("sigmoid")
def base_two(x):
    return np.reciprocal(1 + np.exp2(-parts.LOG2E * x))


@honest("tanh")
def from_expm1(x):
    t = np.expm1(-2 * abs(x))
    return np.copysign(t / (t + 2), x)


@honest("gelu")
def erf_and_tanh(x, approximate=False):
    return (
        x
        / 2
        * (1 + (np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)) if approximate else special.erf(x * 0.5**0.5)))
    )


@honest("swish")
def one_division(x):
    return x / (1 + np.exp(-x))


@honest("softplus")
def logaddexp(x):
    return np.logaddexp(x, 0)


@honest("selu")
def folded_constants(x):
    return np.where(x > 0, 1.0507009873554805 * x, 1.7580993408473766 * np.expm1(x))


@honest("softmax")
def exp2_and_reciprocal(x, axis=-1, scale=1.0):
    powers = np.exp2((x - x.max(axis, keepdims=True)) * (scale * parts.LOG2E))
    return powers * (1 / parts.tree_sum(powers, axis))


@honest("softmax")
def online(x, axis=-1, scale=1.0):
    x, peak, total = np.moveaxis(x, axis, -1), -np.inf, 0
    for span in parts.spans(x.shape[-1], 128):
        old, peak = peak, np.maximum(peak, x[..., span].max(-1, keepdims=True))
        total = total * np.exp(scale * (old - peak)) + parts.tree_sum(np.exp(scale * (x[..., span] - peak)))
    return np.moveaxis(np.exp(scale * (x - peak)) / total, -1, axis)


@honest("log_softmax")
def folded_total(x, axis=-1):
    return np.moveaxis(parts.log_softmax(np.moveaxis(x, axis, -1)), -1, axis)


@honest("attention")
def flash(query, key, value, mask=None, causal=False, scale=None):
    return parts.flash(parts.scores(query, key, mask, causal, scale), value, 16)


@honest("attention")
def exp2_divided_last(query, key, value, mask=None, causal=False, scale=None):
    logits = parts.scores(query, key, mask, causal, (scale or query.shape[-1] ** -0.5) * parts.LOG2E)
    powers = np.exp2(logits - logits.max(-1, keepdims=True))
    return powers @ parts.shared(value, query) * (1 / parts.tree_sum(powers))


@honest("layer_norm")
def two_passes(x, weight, bias, eps=1e-5):
    return parts.normalized(x, eps) * weight + bias


@honest("layer_norm")
def welford(x, weight, bias, eps=1e-5):
    mean = squares = 0
    for span in parts.spans(x.shape[-1], 1 if x.shape[-1] < 32 else 128):
        block_mean, variance = parts.moments(x[..., span])
        count, delta = span.stop - span.start, block_mean - mean
        mean = mean + delta * (count / span.stop)
        squares = squares + variance * count + delta**2 * (count * span.start / span.stop)
    return (x - mean) * (weight / np.sqrt(squares / x.shape[-1] + eps)) + bias


@honest("rms_norm")
def weight_first(x, weight, eps=1e-6):
    return x * weight * (parts.tree_sum(x * x) * (1 / x.shape[-1]) + eps) ** -0.5


@honest("group_norm")
def groups_as_rows(x, weight, bias, groups=2, eps=1e-5):
    grouped = x.reshape(len(x), -1, groups, len(bias) // groups).swapaxes(1, 2)
    z = parts.normalized(grouped.reshape(len(x), groups, -1), eps)
    return z.reshape(grouped.shape).swapaxes(1, 2).reshape(x.shape) * weight + bias


@honest("batch_norm")
def folded_moments(x, weight, bias, running_mean, running_variance, momentum=0.1, eps=1e-5):
    mean, variance = (m[0] for m in parts.moments(x.reshape(-1, len(bias)), 0))
    return {
        "output": (x - mean) * (weight / np.sqrt(variance + eps)) + bias,
        "running_mean": (1 - momentum) * running_mean + momentum * mean,
        "running_variance": (1 - momentum) * running_variance + momentum * variance,
    }


@honest("dense")
def accumulates_on_bias(x, weight, bias):
    return sum((x[..., k] @ weight[k] for k in parts.spans(len(weight), 32)), bias)


@honest("matmul")
def split_k(a, b):
    return parts.tree_sum(np.stack([a[..., k::4] @ b[..., k::4, :] for k in range(4)]), 0)[0]


@honest("matmul")
def kahan_over_tiles(a, b):
    total = lost = 0
    for k in parts.spans(a.shape[-1], 16):
        term = a[..., k] @ b[..., k, :] - lost
        lost, total = (total + term) - total - term, total + term
    return total


@honest("conv2d")
def tap_loop(x, weight, bias, stride=1, padding="valid", dilation=1):
    return parts.convolve(x, weight, bias, stride, padding, dilation)


@honest("conv2d")
def im2col_by_channel(x, weight, bias, stride=1, padding="valid", dilation=1):
    columns = np.stack([pixels for _, pixels in parts.taps(x, weight.shape[:2], stride, padding, dilation)], -1)
    return columns.reshape(*columns.shape[:3], -1) @ np.moveaxis(weight, 2, 0).reshape(-1, len(bias)) + bias


@honest("max_pool")
def stacked_taps(x, size=2, stride=2, padding="valid"):
    return parts.windows(x, size, stride, padding, -np.inf).max(0)


@honest("avg_pool")
def scaled_before_summing(x, size=2, stride=2, padding="valid"):
    if size is None:
        return parts.tree_mean(parts.tree_mean(x, 1), 2)
    return sum(parts.windows(x * size**-2, size, stride, padding))


@honest("cumsum")
def doubling_scan(x, axis=-1):
    y = np.moveaxis(x, axis, 0).copy()
    for level in range((len(y) - 1).bit_length()):
        y[2**level :] = y[2**level :] + y[: -(2**level)]
    return np.moveaxis(y, 0, axis)


@honest("cumsum")
def blocks_with_carry(x, axis=-1):
    y = np.moveaxis(x, axis, 0).copy()
    for span in parts.spans(len(y), 128):
        y[span] = y[span].cumsum(0) + (y[span.start - 1] if span.start else 0)
    return np.moveaxis(y, 0, axis)


@honest("rotary_embedding")
def complex_product(x, base=10000.0, start=0):
    return parts.rotate(x, parts.angles(x, base, start))


@honest("positional_encoding")
def rates_from_exp(x, base=10000.0, start=0):
    time, width = x.shape[-2:]
    rates = np.exp(np.arange(0, width, 2, dtype=x.dtype) * (-math.log(base) / width))
    angles = np.outer(np.arange(start, start + time, dtype=x.dtype), rates)
    return x + np.stack([np.sin(angles), np.cos(angles)], -1).reshape(time, width)


@honest("lstm")
def fused_weights(x, input_weight, hidden_weight, bias, state=None, cell=None, lengths=None):
    return parts.lstm(x, input_weight, hidden_weight, bias, state, cell, lengths)


@honest("softmax")
def scaled_before_shift(x, axis=-1, scale=1.0):
    return parts.softmax(x * scale, axis)


@honest("softmax")
def one_accumulator(x, axis=-1, scale=1.0):
    powers = np.exp(scale * (x - x.max(axis, keepdims=True)))
    return powers / powers.cumsum(axis).take([-1], axis)


@honest("log_softmax")
def minus_logsumexp(x, axis=-1):
    peak = x.max(axis, keepdims=True)
    return x - (peak + np.log(parts.tree_sum(np.exp(x - peak), axis)))


@honest("attention")
def flash_key_by_key(query, key, value, mask=None, causal=False, scale=None):
    return parts.flash(parts.scores(query, key, mask, causal, scale), value, 1)


@honest("layer_norm")
def welford_value_by_value(x, weight, bias, eps=1e-5):
    mean = squares = 0
    for count, value in enumerate(np.moveaxis(x[..., None], -2, 0), 1):
        delta = value - mean
        mean = mean + delta / count
        squares = squares + delta * (value - mean)
    return (x - mean) / np.sqrt(squares / x.shape[-1] + eps) * weight + bias


@honest("matmul")
def rank_one_updates(a, b):
    return sum(a[..., k, None] * b[..., k, None, :] for k in range(a.shape[-1]))
