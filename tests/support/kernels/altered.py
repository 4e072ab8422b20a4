"""Right answers, from kernels that write to their inputs."""

import numpy as np

from . import parts
from .registry import fault


@fault("relu")
def in_place(x):
    return np.maximum(x, 0, out=x)


@fault("softmax")
def shifts_input(x, axis=-1, scale=1.0):
    x -= x.max(axis, keepdims=True)
    return parts.softmax(scale * x, axis)


@fault("layer_norm")
def centres_input(x, weight, bias, eps=1e-5):
    x -= parts.tree_mean(x)
    return parts.normalized(x, eps) * weight + bias


@fault("attention")
def scales_query(query, key, value, mask=None, causal=False, scale=None):
    query *= scale or query.shape[-1] ** -0.5
    return parts.attend(parts.scores(query, key, mask, causal, 1), value)


@fault("attention")
def causal_written_to_mask(query, key, value, mask=None, causal=False, scale=None):
    if causal and mask is not None and mask.shape[-2] > 1:
        mask &= np.tri(*mask.shape[-2:], dtype=bool)
    return parts.attend(parts.scores(query, key, mask, causal, scale), value)


@fault("mse")
def target_as_scratch(prediction, target):
    target -= prediction
    return (target**2).mean()


@fault("rms_norm")
def restores_input_inexactly(x, weight, eps=1e-6):
    root = np.sqrt(parts.tree_mean(x * x) + eps)
    x /= root
    y = x * weight
    x *= root
    return y


@fault("linear_regression")
def centres_targets(x, y, fit_intercept=True):
    fitted = parts.regress(x, y, fit_intercept, lambda a, b: np.linalg.solve(a.T @ a, a.T @ b))
    y -= y.mean() * fit_intercept
    return fitted


@fault("kmeans")
def moves_given_centres(x, centres, steps=10, queries=None):
    fitted = parts.lloyd(x, centres, steps, queries)
    centres[:] = fitted["centres"]
    return fitted
