"""Activation functions."""

import jax

from refbench.adapters.backend import Tensor


def sigmoid(x: Tensor) -> Tensor:
    return jax.nn.sigmoid(x)


def tanh(x: Tensor) -> Tensor:
    return jax.nn.tanh(x)


def relu(x: Tensor) -> Tensor:
    return jax.nn.relu(x)


def leaky_relu(x: Tensor, *, slope: float) -> Tensor:
    return jax.nn.leaky_relu(x, slope)


def elu(x: Tensor, *, alpha: float) -> Tensor:
    return jax.nn.elu(x, alpha)


def selu(x: Tensor) -> Tensor:
    return jax.nn.selu(x)


def gelu(x: Tensor, *, approximate: bool) -> Tensor:
    return jax.nn.gelu(x, approximate=approximate)


def swish(x: Tensor) -> Tensor:
    return jax.nn.silu(x)


def softplus(x: Tensor) -> Tensor:
    return jax.nn.softplus(x)


def softmax(x: Tensor, *, axis: int, scale: float) -> Tensor:
    return jax.nn.softmax(x if scale == 1 else x * scale, axis)


def log_softmax(x: Tensor, *, axis: int) -> Tensor:
    return jax.nn.log_softmax(x, axis)
