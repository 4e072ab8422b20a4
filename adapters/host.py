"""The runtime for code that takes NumPy arrays as they are."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from refbench.adapters.backend import Tensor, Trainer, Unsupported
from refbench.adapters.trees import Tree


class HostRuntime:
    xp: Any = np
    array_types: tuple[type, ...] = np.ndarray, np.generic

    def __init__(self, device: str, threads: int | None) -> None:
        if device != "cpu":
            raise Unsupported("it runs only on cpu")

    def device_name(self) -> str:
        return "cpu"

    def settings(self, dtype: str) -> AbstractContextManager[Any]:
        return nullcontext()

    def to_native(self, array: Any) -> Tensor:
        return array

    def to_numpy(self, tensor: Tensor) -> Any:
        return np.array(tensor)

    def wait(self, results: Any) -> None:
        """NumPy returns when it has finished."""

    def compile(self, function: Callable[[Tree], Tree], mode: str) -> Callable[[Tree], Tree]:
        return function

    def differentiate(
        self, function: Callable[[Tree], Tree], mode: str
    ) -> Callable[[Tree, Tree, Tree], tuple[Tree, Tree]]:
        raise Unsupported("NumPy has no gradients")

    def trainer(
        self, optimizer: Callable[..., Any], weights: Tree, loss: Callable[..., Tensor] | None, mode: str
    ) -> Trainer:
        raise Unsupported("NumPy has no optimizers")
