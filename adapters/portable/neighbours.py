"""Nearest neighbours."""

from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.portable import _distances


def pairwise_distances(xp: Any, a: Tensor, b: Tensor) -> Tensor:
    return _distances.exact(xp, a, b)


def knn(xp: Any, x: Tensor, y: Tensor, queries: Tensor, *, k: int) -> Tensor:
    targets = xp.take_rows(y, _distances.nearest(xp, queries, x, k))
    return xp.mean(targets, axis=1) if xp.is_floating(y) else _commonest(xp, targets)


def _commonest(xp: Any, labels: Tensor) -> Tensor:
    votes = xp.sum(xp.astype(labels[:, :, None] == labels[:, None, :], labels.dtype), axis=2)
    return xp.min(xp.where(votes == xp.max(votes, axis=1, keepdims=True), labels, xp.max(labels)), axis=1)
