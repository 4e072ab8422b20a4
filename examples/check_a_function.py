"""A softmax that passes any test on random input, and one that also passes refbench."""

import numpy as np

import refbench


def naive(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def shifted(x, axis=-1):
    return naive(x - x.max(axis, keepdims=True), axis)


print(refbench.check("softmax", naive))
refbench.check("softmax", shifted).raise_on_failure()
