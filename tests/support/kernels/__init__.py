"""Kernels written without the references: faults that the suite must catch, and rewrites that it must accept."""

from . import altered, blocks, gradients, honest, honest_fitting, honest_gradients, masks, overflow, strides, values
from .registry import FAULTS, HONEST

__all__ = [
    "FAULTS",
    "HONEST",
    "altered",
    "blocks",
    "gradients",
    "honest",
    "honest_fitting",
    "honest_gradients",
    "masks",
    "overflow",
    "strides",
    "values",
]
