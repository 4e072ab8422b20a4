"""The runtime for libraries of estimators, which take NumPy arrays and often answer in float64 whatever they get."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from refbench.adapters.backend import Tensor
from refbench.adapters.host import HostRuntime
from refbench.adapters.trees import Tree


@dataclass(frozen=True)
class Deferred:
    """An output that is read from a fitted model only when it is judged, so that reading it is not timed."""

    read: Callable[[], Tensor]


def deferred(names: str, read: Callable[[], Tree]) -> Tree:
    """The outputs of those names, all from one later call of `read`."""
    once = cache(read)
    return {name: Deferred(lambda name=name: once()[name]) for name in names.split()}  # type: ignore[misc]


def as_array(output: Any, dtype: Any) -> Tensor:
    """A float64 answer to a float32 problem is rounded. A float32 answer to a float64 problem stays, and fails."""
    array = np.array(output.read() if isinstance(output, Deferred) else output)
    return array.astype(dtype) if array.dtype == np.float64 else array


class EstimatorRuntime(HostRuntime):
    array_types: tuple[type, ...] = (*HostRuntime.array_types, Deferred)
    _dtype = "float64"

    @contextmanager
    def settings(self, dtype: str) -> Iterator[None]:
        self._dtype = dtype
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", ".*(converge|terminated early)"
            )  # a given number of steps is not meant to
            yield

    def to_numpy(self, tensor: Tensor) -> Any:
        return as_array(tensor, self._dtype)
