"""Layers that are matrix products."""

from torch.nn import functional

from refbench.adapters.backend import Tensor


def dense(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return functional.linear(x, weight.T, bias)


def matmul(a: Tensor, b: Tensor, *, transpose_a: bool, transpose_b: bool) -> Tensor:
    return (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)


def embedding(weight: Tensor, ids: Tensor) -> Tensor:
    return functional.embedding(ids, weight)
