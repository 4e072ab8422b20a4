"""Normalization layers."""

from keras import layers

from refbench.adapters.backend import Tensor
from refbench.adapters.tensorflow.layers import apply, with_statistics
from refbench.adapters.trees import Tree


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor, *, eps: float) -> Tensor:
    return apply(layers.LayerNormalization, x, weight, bias, epsilon=eps)


def rms_norm(x: Tensor, weight: Tensor, *, eps: float) -> Tensor:
    return apply(layers.RMSNormalization, x, weight, epsilon=eps)


def group_norm(x: Tensor, weight: Tensor, bias: Tensor, *, groups: int, eps: float) -> Tensor:
    return apply(layers.GroupNormalization, x, weight, bias, groups=groups, epsilon=eps)


def batch_norm(
    x: Tensor,
    weight: Tensor,
    bias: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    training: bool,
    momentum: float,
    eps: float,
) -> Tree:
    return with_statistics(x, weight, bias, mean, variance, training=training, momentum=1 - momentum, epsilon=eps)
