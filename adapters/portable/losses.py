"""Losses that some frameworks do not ship. Half precision is widened inside, as in a kernel."""

from typing import Any

from refbench.adapters.backend import Tensor


def sampled_softmax(
    xp: Any, x: Tensor, weight: Tensor, bias: Tensor, labels: Tensor, samples: Tensor, counts: Tensor
) -> Tensor:
    wide, table, priors = xp.widen(x), xp.widen(weight), xp.widen(bias) - xp.log(xp.widen(counts))
    right = xp.sum(wide * xp.take_rows(table, labels), axis=1) + xp.take_rows(priors, labels)
    rivals = wide @ xp.matrix_transpose(xp.take_rows(table, samples)) + xp.take_rows(priors, samples)
    logits = xp.concat([right[:, None], xp.where(samples == labels[:, None], -float("inf"), rivals)], axis=1)
    return xp.astype(-xp.mean(xp.log_softmax(logits, -1)[:, 0]), x.dtype)


def weight_penalty(xp: Any, weight: Tensor, *, l1: float, l2: float) -> Tensor:
    wide = xp.widen(weight)
    return xp.astype(xp.sum(l1 * xp.abs(wide) + l2 * wide * wide), weight.dtype)
