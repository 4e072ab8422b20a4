"""Summaries along an axis."""

from functools import partial

import torch

from refbench.adapters.backend import Tensor
from refbench.adapters.trees import Tree


def reductions(x: Tensor, *, statistic: str, axis: int | None, correction: int, projection: Tensor | None) -> Tensor:
    reduce = {
        "sum": torch.sum,
        "mean": torch.mean,
        "variance": partial(torch.var, correction=correction),
        "maximum": torch.amax,
        "median": lambda x, dim: x.median(dim).values,
        "norm": torch.linalg.vector_norm,
    }[statistic]
    return reduce(x, dim=axis) if projection is None else torch.vmap(lambda row: reduce(projection @ row, dim=0))(x)


def cumsum(x: Tensor, *, axis: int) -> Tensor:
    return torch.cumsum(x, axis)


def top_k(x: Tensor, *, k: int) -> Tree:
    values, indices = torch.topk(x, k)
    return {"values": values, "indices": indices}
