"""Operations that only rearrange or repeat values, and the checks that go with them."""

import numpy as np

from refbench.reference.arrays import Array, Differentiable, Gradients


def reshape(x: Array, shape: tuple[int, ...]) -> Differentiable:
    """The same values in row-major order, in a new shape."""

    def pullback(dy: Array) -> Gradients:
        return (dy.reshape(x.shape),)

    return x.reshape(shape), pullback


def unbroadcast(gradient: Array, shape: tuple[int, ...]) -> Array:
    """The gradient of an input of `shape` that was broadcast: the sum over its copies."""
    extra = gradient.ndim - len(shape)
    copied = tuple(axis for axis, n in enumerate(gradient.shape) if axis < extra or n != shape[axis - extra])
    return gradient.sum(copied).reshape(shape) if copied else gradient


def embedding(weight: Array, ids: Array) -> Differentiable:
    """weight[ids], for weight (vocabulary, features). The gradients of a repeated id add up."""
    require_ids("ids", ids, len(weight))

    def pullback(dy: Array) -> Gradients:
        features = weight[0].size
        places = ids.reshape(-1, 1) * features + np.arange(features)
        return (np.bincount(places.ravel(), dy.ravel(), weight.size).reshape(weight.shape).astype(dy.dtype),)

    return weight[ids], pullback


def require_same_shape(**arrays: Array) -> None:
    """Broadcasting a column against a row would compare every prediction with every target."""
    if len({array.shape for array in arrays.values()}) > 1:
        raise ValueError(" but ".join(f"{name} has shape {array.shape}" for name, array in arrays.items()))


def require_ids(name: str, ids: Array, count: int) -> None:
    """NumPy would count a negative id from the end."""
    if ids.dtype.kind not in "iu" or ((ids < 0) | (ids >= count)).any():
        raise ValueError(f"{name} must be whole numbers from 0 to {count - 1}")
