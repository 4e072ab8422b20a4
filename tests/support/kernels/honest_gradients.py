"""Correct backward passes of their own, in torch."""

import math

from . import parts
from .registry import honest


@honest("sigmoid", "torch")
def slope_from_output(x):
    return parts.with_backward(lambda x: x.sigmoid(), lambda dy, y, x: dy * y * (1 - y), x)


@honest("tanh", "torch")
def slope_from_cosh(x):
    return parts.with_backward(lambda x: x.tanh(), lambda dy, y, x: dy / x.cosh().square(), x)


@honest("swish", "torch")
def gate_recomputed(x):
    return parts.with_backward(
        lambda x: x * x.sigmoid(), lambda dy, y, x: dy * x.sigmoid() * (1 + x * (-x).sigmoid()), x
    )


@honest("softmax", "torch")
def fused_backward(x, axis=-1, scale=1.0):
    return parts.with_backward(
        lambda x: (scale * (x - x.amax(axis, keepdim=True))).softmax(axis),
        lambda dy, y, x: scale * y * (dy - (dy * y).sum(axis, keepdim=True)),
        x,
    )


@honest("rms_norm", "torch")
def root_recomputed(x, weight, eps=1e-6):
    def inverse(x):
        return (x.square().mean(-1, keepdim=True) + eps).rsqrt()

    def backward(dz, z, x):
        return inverse(x) * (dz - z * (dz * z).mean(-1, keepdim=True))

    return parts.with_backward(lambda x: x * inverse(x), backward, x) * weight


@honest("attention", "torch")
def flash_backward(query, key, value, scale=None):
    factor, copies = scale or query.shape[-1] ** -0.5, query.shape[1] // key.shape[1]

    def backward(dy, y, q, k, v):
        weights = (q @ k.mT * factor).softmax(-1)
        dscores = weights * (dy @ v.mT - (dy * y).sum(-1, keepdim=True)) * factor
        return dscores @ k, dscores.mT @ q, weights.mT @ dy

    key, value = key.repeat_interleave(copies, 1), value.repeat_interleave(copies, 1)
    return parts.with_backward(lambda q, k, v: (q @ k.mT * factor).softmax(-1) @ v, backward, query, key, value)


@honest("cumsum", "torch")
def flipped_scan(x, axis=-1):
    return parts.with_backward(lambda x: x.cumsum(axis), lambda dy, y, x: dy.flip(axis).cumsum(axis).flip(axis), x)


@honest("embedding", "torch")
def atomic_adds(weight, ids):
    return parts.with_backward(
        lambda w: w[ids], lambda dy, y, w: w.new_zeros(w.shape).index_add_(0, ids.flatten(), dy.flatten(0, -2)), weight
    )


@honest("layer_norm", "torch")
def two_row_sums(x, weight, bias, eps=1e-5):
    def factors(x):
        centred = x - x.mean(-1, keepdim=True)
        return centred, (centred.square().mean(-1, keepdim=True) + eps).rsqrt()

    def backward(dz, z, x):
        return (dz - (z * (z * dz).sum(-1, keepdim=True) + dz.sum(-1, keepdim=True)) / x.shape[-1]) * factors(x)[1]

    return parts.with_backward(lambda x: math.prod(factors(x)), backward, x) * weight + bias
