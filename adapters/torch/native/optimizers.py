"""Optimizers. Each returns the optimizer, and the keys under which it keeps the parts of its state."""

from typing import TypeAlias

import torch
from torch import optim

from refbench.adapters.backend import Tensor

Optimizer: TypeAlias = tuple[optim.Optimizer, dict[str, str]]

MOMENTS = {"first_moment": "exp_avg", "second_moment": "exp_avg_sq"}


def sgd(weights: list[Tensor], *, learning_rate: float, momentum: float, nesterov: bool) -> Optimizer:
    state = {"velocity": "momentum_buffer"} if momentum else {}
    return optim.SGD(weights, learning_rate, momentum, nesterov=nesterov), state


def adam(
    weights: list[Tensor], *, learning_rate: float, beta1: float, beta2: float, eps: float, workaround: bool
) -> Optimizer:
    if workaround and weights[0].dtype == torch.float64:
        torch.set_default_dtype(torch.float64)  # the runtime puts it back
    return optim.Adam(weights, learning_rate, (beta1, beta2), eps), MOMENTS


def adamw(
    weights: list[Tensor], *, learning_rate: float, beta1: float, beta2: float, eps: float, weight_decay: float
) -> Optimizer:
    return optim.AdamW(weights, learning_rate, (beta1, beta2), eps, weight_decay), MOMENTS


def adamax(weights: list[Tensor], *, learning_rate: float, beta1: float, beta2: float, eps: float) -> Optimizer:
    return optim.Adamax(weights, learning_rate, (beta1, beta2), eps), {"first_moment": "exp_avg", "peak": "exp_inf"}


def nadam(weights: list[Tensor], *, learning_rate: float, beta1: float, beta2: float, eps: float) -> Optimizer:
    return optim.NAdam(weights, learning_rate, (beta1, beta2), eps), MOMENTS


def adagrad(weights: list[Tensor], *, learning_rate: float, initial_sum: float, eps: float) -> Optimizer:
    return optim.Adagrad(weights, learning_rate, initial_accumulator_value=initial_sum, eps=eps), {
        "sum_of_squares": "sum"
    }


def rmsprop(weights: list[Tensor], *, learning_rate: float, decay: float, eps: float, centred: bool) -> Optimizer:
    state = {"second_moment": "square_avg"} | ({"first_moment": "grad_avg"} if centred else {})
    return optim.RMSprop(weights, learning_rate, decay, eps, centered=centred), state
