"""Optimizers. Each returns the transformation, and the keys under which it keeps the parts of its state."""

from typing import TypeAlias

import optax

Optimizer: TypeAlias = tuple[optax.GradientTransformation, dict[str, str]]

MOMENTS = {"first_moment": "mu", "second_moment": "nu"}


def sgd(*, learning_rate: float, momentum: float, nesterov: bool) -> Optimizer:
    return optax.sgd(learning_rate, momentum or None, nesterov), {"velocity": "trace"} if momentum else {}


def adam(*, learning_rate: float, beta1: float, beta2: float, eps: float) -> Optimizer:
    return optax.adam(learning_rate, beta1, beta2, eps), MOMENTS


def adamw(*, learning_rate: float, beta1: float, beta2: float, eps: float, weight_decay: float) -> Optimizer:
    return optax.adamw(learning_rate, beta1, beta2, eps, weight_decay=weight_decay), MOMENTS


def adamax(*, learning_rate: float, beta1: float, beta2: float, eps: float) -> Optimizer:
    return optax.adamax(learning_rate, beta1, beta2, eps), {"first_moment": "mu", "peak": "nu"}


def nadam(*, learning_rate: float, beta1: float, beta2: float, eps: float) -> Optimizer:
    return optax.nadam(learning_rate, beta1, beta2, eps), MOMENTS


def adagrad(*, learning_rate: float, initial_sum: float, eps: float) -> Optimizer:
    return optax.adagrad(learning_rate, initial_sum, eps), {"sum_of_squares": "sum_of_squares"}


def rmsprop(*, learning_rate: float, decay: float, eps: float, centred: bool) -> Optimizer:
    return optax.rmsprop(learning_rate, decay, eps, centered=centred), MOMENTS if centred else {"second_moment": "nu"}
