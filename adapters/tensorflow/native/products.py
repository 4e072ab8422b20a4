"""Layers that are matrix products."""

import tensorflow as tf
from keras import layers

from refbench.adapters.backend import Tensor
from refbench.adapters.tensorflow.layers import apply, built, given_weights


def dense(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return apply(layers.Dense, x, weight, bias, units=bias.shape[0])


def matmul(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    return tf.matmul(a, b, transpose_a=transpose_a, transpose_b=transpose_b)


def embedding(weight: Tensor, ids: Tensor, *, workaround: bool = False) -> Tensor:
    if workaround:  # a reshape makes the gradient dense, which adds up that of repeated ids
        weight = tf.reshape(weight, weight.shape)
    layer = built(layers.Embedding, weight.dtype.name, None, input_dim=weight.shape[0], output_dim=weight.shape[1])
    with given_weights(layer, [weight]):
        return layer(ids)
