"""Activation functions."""

import torch
from torch.nn import functional

from refbench.adapters.backend import Tensor


def sigmoid(x: Tensor) -> Tensor:
    return torch.sigmoid(x)


def tanh(x: Tensor) -> Tensor:
    return torch.tanh(x)


def relu(x: Tensor) -> Tensor:
    return functional.relu(x)


def leaky_relu(x: Tensor, *, slope: float) -> Tensor:
    return functional.leaky_relu(x, slope)


def elu(x: Tensor, *, alpha: float) -> Tensor:
    return functional.elu(x, alpha)


def selu(x: Tensor) -> Tensor:
    return functional.selu(x)


def gelu(x: Tensor, *, approximate: bool) -> Tensor:
    return functional.gelu(x, approximate="tanh" if approximate else "none")


def swish(x: Tensor) -> Tensor:
    return functional.silu(x)


def softplus(x: Tensor) -> Tensor:
    return functional.softplus(x)


def softmax(x: Tensor, *, axis: int, scale: float) -> Tensor:
    return functional.softmax(x if scale == 1 else x * scale, axis)


def log_softmax(x: Tensor, *, axis: int) -> Tensor:
    return functional.log_softmax(x, axis)
