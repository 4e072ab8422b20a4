"""The dtypes under test, and how many units of error each allows."""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from refbench.reference.arrays import Array, widened


@dataclass(frozen=True)
class Precision:
    name: str
    limit: float
    """The largest error that passes, in units. The same for every task and backend."""
    spare_bits: int = 0
    """The last bits of a float32 that TF32 does without."""

    @cached_property
    def _info(self) -> Any:
        """Only bfloat16 needs ml_dtypes, which takes half a second to import."""
        stored = "float32" if self.spare_bits else self.name
        return import_module("ml_dtypes" if self.name == "bfloat16" else "numpy").finfo(stored)

    @property
    def dtype(self) -> Any:
        return self._info.dtype

    @property
    def eps(self) -> float:
        return float(self._info.eps) * (1 << self.spare_bits)

    @property
    def working_eps(self) -> float:
        """Of the arithmetic inside a kernel, which for half precision is float32."""
        return float(np.finfo(widened(np.zeros((), self.dtype)).dtype).eps)

    @property
    def tiny(self) -> float:
        """The smallest number that counts. Kernels may flush subnormals to zero, but float16 depends on them."""
        limits = self._info
        return float(limits.smallest_subnormal if self.name == "float16" else limits.smallest_normal)

    @property
    def largest(self) -> float:
        return float(self._info.max)

    def round(self, array: Array) -> Array:
        """Floats in this dtype; ids and masks as they are."""
        with np.errstate(over="ignore"):
            stored = np.asarray(array, self.dtype if is_float(array) else None, order="C")
        if not (self.spare_bits and is_float(stored)):
            return stored
        bits = np.asarray((stored.view(np.int32) + (1 << self.spare_bits - 1)) >> self.spare_bits << self.spare_bits)
        return np.where(np.isfinite(stored), bits.view(np.float32), stored)


PRECISIONS = {
    precision.name: precision
    for precision in (
        Precision("float64", 4096),
        Precision("float32", 16),
        Precision("tf32", 8, spare_bits=13),
        Precision("bfloat16", 8),
        Precision("float16", 8),
    )
}
FLOAT64 = PRECISIONS["float64"]
PRODUCT_DTYPES = tuple(PRECISIONS)
"""For layers that multiply matrices. Elsewhere TF32 changes nothing, and its budget would only hide errors."""
USUAL_DTYPES = tuple(name for name in PRECISIONS if name != "tf32")
WIDE_DTYPES = ("float64", "float32")


def is_float(array: Array) -> bool:
    return np.asarray(array).dtype.name in PRECISIONS
