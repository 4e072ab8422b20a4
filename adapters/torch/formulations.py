"""Other ways to call torch for the same results."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import torch

from refbench.adapters.backend import Tensor
from refbench.adapters.torch.native import attention, convolution, optimizers


def _fused(entry: Callable[..., optimizers.Optimizer]) -> Callable[..., optimizers.Optimizer]:
    @wraps(entry)
    def build(weights: list[Tensor], **options: Any) -> optimizers.Optimizer:
        plain, state = entry(weights, **options)
        settings = {name: value for name, value in plain.defaults.items() if name != "decoupled_weight_decay"}
        return type(plain)(weights, **settings | {"fused": True}), state

    return build


sgd, adam, adamw, adagrad = (_fused(getattr(optimizers, name)) for name in ("sgd", "adam", "adamw", "adagrad"))
multi_head_attention = partial(attention.multi_head_attention, need_weights=False)


def dense(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    image = x.reshape(1, -1, 1, len(weight)).movedim(3, 1)
    y = torch.nn.functional.conv2d(image, weight.T[:, :, None, None], bias)
    return y.movedim(1, 3).reshape(*x.shape[:-1], len(bias))


@wraps(convolution.conv2d)
def conv2d(x: Tensor, weight: Tensor, bias: Tensor, **options: Any) -> Tensor:
    """What one layer returns is already laid out as the next one wants it."""
    weight = weight.permute(3, 2, 0, 1).contiguous().permute(2, 3, 1, 0)
    return convolution.conv2d(x.movedim(3, 1).contiguous().movedim(1, 3), weight, bias, **options)
