"""Kernels that assume more about memory than they were promised."""

import numpy as np

from . import parts
from .registry import fault


def _packed(x):
    """What a kernel reads that takes the pointer and ignores the strides."""
    return np.lib.stride_tricks.as_strided(x, strides=np.empty(x.shape, x.dtype).strides, writeable=False)


def _unit_step(x):
    """What a kernel reads that takes every stride but the last."""
    return (
        np.lib.stride_tricks.as_strided(x, strides=(*x.strides[:-1], x.itemsize), writeable=False)
        if x.strides[-1] == min(x.strides)
        else x
    )


def _memory_order(x):
    """Closes gaps, but mistakes any dense array for a row-major one."""
    return x.ravel("K").reshape(x.shape)


@fault("relu")
def pointer_only(x):
    return np.maximum(_packed(x), 0)


@fault("swish")
def dense_taken_for_row_major(x):
    return _memory_order(x) * parts.sigmoid(_memory_order(x))


@fault("softmax")
def row_stride_only(x, axis=-1, scale=1.0):
    return parts.softmax(scale * (_unit_step(x) - _unit_step(x).max(axis, keepdims=True)), axis)


@fault("layer_norm")
def weight_assumed_packed(x, weight, bias, eps=1e-5):
    return parts.normalized(x, eps) * _packed(weight) + bias


@fault("dense")
def bias_assumed_packed(x, weight, bias):
    return x @ weight + _packed(bias)


@fault("matmul")
def right_assumed_row_major(a, b):
    return a @ _memory_order(b)


@fault("attention")
def value_assumed_packed(query, key, value, mask=None, causal=False, scale=None):
    return parts.attend(parts.scores(query, key, mask, causal, scale), _packed(value))


@fault("attention")
def mask_assumed_packed(query, key, value, mask=None, causal=False, scale=None):
    return parts.attend(parts.scores(query, key, None if mask is None else _packed(mask), causal, scale), value)


@fault("conv2d")
def assumes_channels_last(x, weight, bias, stride=1, padding="valid", dilation=1):
    return parts.convolve(_memory_order(x), weight, bias, stride, padding, dilation)


@fault("embedding")
def ids_assumed_packed(weight, ids):
    return weight[_packed(ids) % len(weight)]


@fault("cross_entropy")
def labels_assumed_packed(logits, labels):
    return -parts.picked(
        parts.log_softmax(logits), labels if labels.ndim == 2 else _packed(labels) % logits.shape[1]
    ).mean()


@fault("sgd")
def gradients_assumed_packed(weight, gradients, learning_rate=0.01, momentum=0.0):
    return parts.descend(weight, learning_rate * parts.running(_packed(gradients), momentum, 1))


@fault("knn")
def queries_assumed_row_major(x, y, queries, k=5):
    return parts.vote(parts.distances(_memory_order(queries), x), y, k)
