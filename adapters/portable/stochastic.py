"""Linear models by gradient steps."""

import math
from collections.abc import Callable
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Round, Scanned, State
from refbench.adapters.portable._arrays import identity, in_batches
from refbench.adapters.trees import Tree

_BLOCK = 128


def sgd_regression(
    xp: Any,
    x: Tensor,
    y: Tensor,
    *,
    batch: int | None,
    epochs: int,
    learning_rate: float,
    l2: float,
    validation_x: Tensor | None,
    validation_y: Tensor | None,
    patience: int,
) -> Tree:
    unit = identity(xp, _BLOCK, x)

    def pulls(scores: Tensor, effects: Tensor, y: Tensor) -> Tensor:
        return xp.solve_lower(effects + unit, (y - scores)[:, None])[:, 0]

    if batch == 1 and _blocks_pay(xp, learning_rate, l2):
        epoch = _epoch_in_blocks(xp, x, y, learning_rate, l2, pulls)
    else:
        epoch = _epoch(xp, _with_ones(xp, x), y, batch or x.shape[0], learning_rate, l2, lambda scores, y: y - scores)
    start = xp.zeros((x.shape[1] + 1,), x)
    if validation_x is None:
        return _model(xp.repeat(epochs, epoch, (start,))[0])
    held_out = _with_ones(xp, validation_x)

    def watched(w: Tensor, best: Tensor, least: Tensor, waited: Tensor) -> Round:
        (w,) = epoch(w)
        error = xp.mean((xp.matmul(held_out, w) - validation_y) ** 2)
        waited = xp.where(error < least, 0, waited + 1)
        return (w, xp.where(error < least, w, best), xp.minimum(error, least), waited), waited >= patience

    return _model(xp.until(epochs, watched, (start, start, start[0] + float("inf"), start[0]))[1])


def sgd_classifier(xp: Any, x: Tensor, y: Tensor, *, epochs: int, learning_rate: float, l2: float) -> Tree:
    return _by_margin(xp, x, y, 1, epochs, learning_rate, l2)


def perceptron(xp: Any, x: Tensor, y: Tensor, *, epochs: int) -> Tree:
    return _by_margin(xp, x, y, 0, epochs, 1, 0)


def _by_margin(xp: Any, x: Tensor, y: Tensor, margin: float, epochs: int, rate: float, l2: float) -> Tree:
    def pull(scores: Tensor, signs: Tensor) -> Tensor:
        return xp.where(signs * scores <= margin, signs, 0)

    def pulls(scores: Tensor, effects: Tensor, signs: Tensor) -> Tensor:
        """Each round makes at least one more row's right, since it depends only on those before."""

        def again(guess: Tensor) -> Round:
            better = pull(scores + xp.matmul(effects, guess), signs)
            return (better,), xp.all(better == guess)

        return xp.until(_BLOCK, again, (pull(scores, signs),))[0]

    if _blocks_pay(xp, rate, l2):
        epoch = _epoch_in_blocks(xp, x, 2 * y - 1, rate, l2, pulls)
    else:
        epoch = _epoch(xp, _with_ones(xp, x), 2 * y - 1, 1, rate, l2, pull)
    return _model(xp.repeat(epochs, epoch, (xp.zeros((x.shape[1] + 1,), x),))[0])


def _epoch(
    xp: Any, x: Tensor, y: Tensor, batch: int, rate: float, l2: float, pull: Callable[[Tensor, Tensor], Tensor]
) -> Callable[[Tensor], State]:
    """`pull` is minus the slope of each row's loss."""
    rows, targets = in_batches(xp, x, batch), in_batches(xp, y, batch)
    real = xp.astype(xp.reshape(xp.indices(rows.shape[0] * batch, x), (-1, batch)) < x.shape[0], x.dtype)
    strides = rows * (rate * real / xp.sum(real, axis=1, keepdims=True))[:, :, None]
    decay = xp.astype(xp.indices(x.shape[1], x) < x.shape[1] - 1, x.dtype) * (rate * l2)

    def step(w: Tensor, rows: Tensor, targets: Tensor, strides: Tensor) -> Scanned:
        move = xp.matmul(pull(xp.matmul(rows, w), targets), strides)
        return (w + (move - decay * w if l2 else move),), ()

    return lambda w: xp.scan(step, (w,), (rows, targets, strides))[0]


def _blocks_pay(xp: Any, rate: float, l2: float) -> bool:
    return not xp.loops_are_free() and rate * l2 < 0.1


def _epoch_in_blocks(
    xp: Any, x: Tensor, y: Tensor, rate: float, l2: float, pulls: Callable[[Tensor, Tensor, Tensor], Tensor]
) -> Callable[[Tensor], State]:
    """The same steps on single rows, a block of them at a time.

    `pulls` finds all of a block's from its starting scores, and each pull's effect on each later score.
    """
    rows, targets = in_batches(xp, x, _BLOCK), in_batches(xp, y, _BLOCK)
    real = xp.astype(xp.reshape(xp.indices(rows.shape[0] * _BLOCK, x), (-1, _BLOCK)) < x.shape[0], x.dtype)
    places, decay = xp.arange_like(_BLOCK, x), math.log1p(-rate * l2)
    earlier = rate * xp.astype(places < places[:, None], x.dtype)
    faded, counts = earlier * xp.exp(decay * (places[:, None] - 1 - places)), xp.sum(real, axis=1, keepdims=True)
    # The coefficients decay until a row's turn, and its move decays after it. The intercept does not.
    seen = _with_ones(xp, rows * xp.exp(decay * places)[:, None])
    strides = _with_ones(xp, rows * xp.exp(decay * (counts - 1 - places))[:, :, None]) * (rate * real)[:, :, None]
    kept = _with_ones(xp, xp.exp(decay * counts) * xp.ones_like(x[0]))

    def step(w: Tensor, rows: Tensor, targets: Tensor, seen: Tensor, strides: Tensor, kept: Tensor) -> Scanned:
        found = pulls(xp.matmul(seen, w), faded * xp.inner(rows, rows) + earlier, targets)
        return (kept * w + xp.matmul(found, strides),), ()

    return lambda w: xp.scan(step, (w,), (rows, targets, seen, strides, kept))[0]


def _with_ones(xp: Any, x: Tensor) -> Tensor:
    return xp.concat([x, xp.ones_like(x[..., :1])], axis=-1)


def _model(w: Tensor) -> Tree:
    return {"coef": w[:-1], "intercept": w[-1]}
