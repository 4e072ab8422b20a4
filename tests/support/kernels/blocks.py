"""Faults at the edges of blocks, or beyond some size."""

import numpy as np

from . import parts
from .registry import fault


def _whole(count, block):
    """What a loop over whole blocks covers. Less than one block takes another path, which is right."""
    return count // block * block or count


def _padded(x, block, fill=0):
    return np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, -x.shape[-1] % block)], constant_values=fill)


@fault("relu")
def vector_tail_copied(x):
    y = x.flatten()
    body = y[: _whole(y.size, 8)]
    np.maximum(body, 0, out=body)
    return y.reshape(x.shape)


@fault("sigmoid")
def grid_capped_at_65535(x):
    y = parts.sigmoid(x).flatten()
    y[65535:] = 0
    return y.reshape(x.shape)


@fault("tanh")
def threads_drop_remainder(x):
    y = np.tanh(x).flatten()
    if y.size > 32768:  # the grain size, above which the work is split
        y[_whole(y.size, 8) :] = 0
    return y.reshape(x.shape)


@fault("softmax")
def total_drops_tail(x, axis=-1, scale=1.0):
    x = np.moveaxis(x, axis, -1)
    powers = np.exp(scale * (x - x.max(-1, keepdims=True)))
    return np.moveaxis(powers / parts.tree_sum(powers[..., : _whole(x.shape[-1], 1024)]), -1, axis)


@fault("softmax")
def peak_of_first_block(x, axis=-1, scale=1.0):
    x = np.moveaxis(x, axis, -1)
    powers = np.exp(scale * (x - x[..., :1024].max(-1, keepdims=True)))
    return np.moveaxis(powers / parts.tree_sum(powers), -1, axis)


@fault("log_softmax")
def lanes_padded_with_zeros(x, axis=-1):
    x = np.moveaxis(x, axis, -1)
    return np.moveaxis(parts.log_softmax(_padded(x, 4))[..., : x.shape[-1]], -1, axis)


@fault("attention")
def output_not_rescaled(query, key, value, mask=None, causal=False, scale=None):
    return parts.flash(parts.scores(query, key, mask, causal, scale), value, 128, rescale_output=False)


@fault("attention")
def total_not_rescaled(query, key, value, mask=None, causal=False, scale=None):
    return parts.flash(parts.scores(query, key, mask, causal, scale), value, 512, rescale_total=False)


@fault("attention")
def last_keys_dropped(query, key, value, mask=None, causal=False, scale=None):
    keys = _whole(key.shape[2], 256)
    return parts.attend(parts.scores(query, key, mask, causal, scale)[..., :keys], value[:, :, :keys])


@fault("attention")
def features_beyond_64_dropped(query, key, value, mask=None, causal=False, scale=None):
    return parts.attend(
        parts.scores(query[..., :64], key[..., :64], mask, causal, scale or key.shape[-1] ** -0.5), value
    )


@fault("layer_norm")
def padding_enters_variance(x, weight, bias, eps=1e-5):
    mean = parts.tree_mean(x)
    variance = parts.tree_sum((_padded(x, 4) - mean) ** 2) / x.shape[-1]
    return (x - mean) / np.sqrt(variance + eps) * weight + bias


@fault("layer_norm")
def block_variances_averaged(x, weight, bias, eps=1e-5):
    blocks = [x[..., span] for span in parts.spans(x.shape[-1], 1024)]
    variance = sum(parts.moments(block)[1] * block.shape[-1] for block in blocks) / x.shape[-1]
    return (x - parts.tree_mean(x)) / np.sqrt(variance + eps) * weight + bias


@fault("rms_norm")
def first_4096_features(x, weight, eps=1e-6):
    return x / np.sqrt(parts.tree_mean(x[..., :4096] ** 2) + eps) * weight


@fault("dense")
def bias_in_every_split(x, weight, bias):
    return sum(x[..., k] @ weight[k] + bias for k in parts.spans(len(weight), 2048))


@fault("matmul")
def inner_tail_dropped(a, b):
    inner = _whole(a.shape[-1], 512)
    return a[..., :inner] @ b[..., :inner, :]


@fault("matmul")
def column_tail_unwritten(a, b):
    y = a @ b
    y[..., _whole(y.shape[-1], 64) :] = 0
    return y


@fault("conv2d")
def channel_tail_dropped(x, weight, bias, stride=1, padding="valid", dilation=1):
    channels = _whole(x.shape[-1], 64)
    return parts.convolve(x[..., :channels], weight[:, :, :channels], bias, stride, padding, dilation)


@fault("cumsum")
def carry_of_one_block(x, axis=-1):
    blocks = [b.cumsum(axis) for b in np.split(x, range(1024, x.shape[axis], 1024), axis)]
    carries = [0, *(block.take([-1], axis) for block in blocks[:-1])]
    return np.concatenate([block + carry for block, carry in zip(blocks, carries, strict=True)], axis)


@fault("top_k")
def one_winner_per_block(x, k=5):
    if x.shape[-1] > 1024 * k:
        spans = parts.spans(x.shape[-1], 1024)
        x = np.concatenate(
            [np.where(x[..., s] == x[..., s].max(-1, keepdims=True), x[..., s], -np.inf) for s in spans], -1
        )
    indices = np.argsort(-x)[..., :k]
    return {"values": np.take_along_axis(x, indices, -1), "indices": indices}


@fault("mse")
def mean_of_block_means(prediction, target):
    squares = ((prediction - target) ** 2).ravel()
    return np.mean([squares[span].mean() for span in parts.spans(squares.size, 4096)])


@fault("cross_entropy")
def vocabulary_tail_dropped(logits, labels):
    logits = logits - logits.max(-1, keepdims=True)
    totals = np.exp(logits[:, : _whole(logits.shape[1], 4096)]).sum(-1, keepdims=True)
    return parts.picked(np.log(totals) - logits, labels).mean()


@fault("rotary_embedding")
def table_wraps_at_4096(x, base=10000.0, start=0):
    return parts.rotate(x, parts.angles(x, base, start % 4096))


@fault("knn")
def last_rows_unseen(x, y, queries, k=5):
    return parts.vote(parts.distances(queries, x[: _whole(len(x), 1024)]), y, k)


@fault("kmeans")
def cluster_capped_at_1024(x, centres, steps=10, queries=None):
    return parts.lloyd(x, centres, steps, queries, move=lambda rows, old: parts.centroid(rows[:1024], old))
