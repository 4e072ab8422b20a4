"""Loss functions."""

import torch
from torch.nn import functional

from refbench.adapters.backend import Tensor


def mse(prediction: Tensor, target: Tensor) -> Tensor:
    return functional.mse_loss(prediction, target)


def mae(prediction: Tensor, target: Tensor) -> Tensor:
    return functional.l1_loss(prediction, target)


def huber(prediction: Tensor, target: Tensor, *, delta: float) -> Tensor:
    return functional.huber_loss(prediction, target, delta=delta)


def hinge(scores: Tensor, signs: Tensor) -> Tensor:
    return functional.margin_ranking_loss(scores, torch.zeros_like(scores), signs, margin=1.0)


def binary_cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets)


def cross_entropy(logits: Tensor, labels: Tensor, *, class_weights: Tensor) -> Tensor:
    return functional.cross_entropy(logits, labels, class_weights)


def kl_divergence(log_prediction: Tensor, target: Tensor) -> Tensor:
    return functional.kl_div(log_prediction, target, reduction="batchmean")
