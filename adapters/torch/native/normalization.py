"""Normalization layers."""

from torch.nn import functional

from refbench.adapters.backend import Tensor
from refbench.adapters.trees import Tree


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor, *, eps: float) -> Tensor:
    return functional.layer_norm(x, x.shape[-1:], weight, bias, eps)


def rms_norm(x: Tensor, weight: Tensor, *, eps: float) -> Tensor:
    return functional.rms_norm(x, x.shape[-1:], weight, eps)


def group_norm(x: Tensor, weight: Tensor, bias: Tensor, *, groups: int, eps: float) -> Tensor:
    return functional.group_norm(x.movedim(-1, 1), groups, weight, bias, eps).movedim(1, -1)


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
    mean, variance = mean.clone(), variance.clone()  # they are updated in place
    y = functional.batch_norm(x.movedim(-1, 1), mean, variance, weight, bias, training, momentum, eps)
    return {"output": y.movedim(1, -1), "running_mean": mean, "running_variance": variance}
