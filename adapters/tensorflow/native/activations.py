"""Activation functions."""

import math

import tensorflow as tf
from keras import activations

from refbench.adapters.backend import Tensor


def sigmoid(x: Tensor) -> Tensor:
    return activations.sigmoid(x)


def tanh(x: Tensor) -> Tensor:
    return activations.tanh(x)


def relu(x: Tensor) -> Tensor:
    return activations.relu(x)


def leaky_relu(x: Tensor, *, slope: float) -> Tensor:
    return activations.leaky_relu(x, slope)


def elu(x: Tensor, *, alpha: float) -> Tensor:
    return activations.elu(x, alpha)


def selu(x: Tensor) -> Tensor:
    return activations.selu(x)


def gelu(x: Tensor, *, approximate: bool, workaround: bool) -> Tensor:
    if workaround and x.dtype == tf.float64:
        squashed = tf.tanh((2 / math.pi) ** 0.5 * (x + 0.044715 * x**3)) if approximate else tf.math.erf(x / 2**0.5)
        return x * (1 + squashed) / 2
    return activations.gelu(x, approximate=approximate)


def swish(x: Tensor) -> Tensor:
    return activations.silu(x)


def softplus(x: Tensor) -> Tensor:
    return activations.softplus(x)


def softmax(x: Tensor, *, axis: int, scale: float) -> Tensor:
    return activations.softmax(x if scale == 1 else x * scale, axis)


def log_softmax(x: Tensor, *, axis: int) -> Tensor:
    return activations.log_softmax(x, axis)
