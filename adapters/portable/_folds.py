"""Which fold each row is in."""

from typing import Any

from refbench.adapters.backend import Tensor


def consecutive(xp: Any, y: Tensor, folds: int) -> Tensor:
    size, longer = divmod(y.shape[0], folds)
    rows = xp.indices(y.shape[0], y)
    return xp.maximum(rows // (size + 1), (rows - longer) // size)


def stratified(xp: Any, y: Tensor, folds: int, classes: int) -> Tensor:
    """Each class is cut into runs, as long as if the rows were dealt out class by class, in order of appearance."""
    members = xp.astype(xp.indices(classes, y)[:, None] == y, xp.index)
    counts, firsts = xp.sum(members, axis=1), xp.argmax(members, axis=1)
    before = xp.sum(xp.where(firsts < firsts[:, None], counts, 0), axis=1)[:, None]
    turns = folds - 1 - xp.indices(folds, y)
    ends = xp.cumsum((before + counts[:, None] + turns) // folds - (before + turns) // folds, axis=1)
    seen = xp.sum(members * xp.cumsum(members, axis=1), axis=0)
    return xp.sum(xp.astype(seen[:, None] > xp.take_rows(ends, y), xp.index), axis=1)


def outside(xp: Any, fold: Tensor, folds: int, like: Tensor) -> Tensor:
    """The weights (folds, rows) of the rows that each fold's model is fitted to."""
    return xp.astype(xp.indices(folds, fold)[:, None] != fold, like.dtype)
