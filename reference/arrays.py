"""The types that every reference shares."""

from collections.abc import Callable
from typing import Any, TypeAlias

Array: TypeAlias = Any
"""A NumPy array or scalar. NumPy's own annotations lose the type at most operators, so this names the intent."""

Named: TypeAlias = dict[str, Array]
"""Several arrays by name: a task's outputs, a network's weights, an optimizer's state."""

Gradients: TypeAlias = tuple[Array, ...]
"""One gradient for each leading input. Ids, labels and masks come last and get none."""

Differentiable: TypeAlias = tuple[Array, Callable[[Array], Gradients]]
"""An output, and the pullback that maps a loss's gradient at that output to its gradients at the inputs."""


def widened(array: Array) -> Array:
    """Half precision as float32, which is how kernels compute with it. Other arrays as they are."""
    return array.astype("float32") if array.dtype.name in ("float16", "bfloat16") else array
