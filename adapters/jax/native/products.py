"""Layers that are matrix products."""

from flax import linen

from refbench.adapters.backend import Tensor


def dense(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return linen.Dense(len(bias)).apply({"params": {"kernel": weight, "bias": bias}}, x)


def matmul(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


def embedding(weight: Tensor, ids: Tensor) -> Tensor:
    return linen.Embed(*weight.shape).apply({"params": {"embedding": weight}}, ids)
