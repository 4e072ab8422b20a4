"""Wrong constants, misplaced epsilons, biased statistics and cancellation."""

import math

import numpy as np
from scipy import special

from . import parts
from .registry import fault


@fault("gelu")
def always_tanh(x):
    return x * parts.sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))


@fault("gelu")
def cubic_constant_cut_short(x, approximate=False):
    return x * (parts.sigmoid(math.sqrt(8 / math.pi) * (x + 0.0447 * x**3)) if approximate else special.ndtr(x))


@fault("selu")
def four_decimal_constants(x):
    return 1.0507 * np.where(x > 0, x, 1.6733 * np.expm1(x))


@fault("elu")
def exp_minus_one(x, alpha=1.0):
    return np.where(x > 0, x, alpha * (np.exp(x) - 1))


@fault("tanh")
def from_sigmoid(x):
    return 2 * parts.sigmoid(2 * x) - 1


@fault("sigmoid")
def short_log2e(x):
    return 1 / (1 + np.exp2(-1.4426 * x))


@fault("softplus")
def linear_from_ten(x):
    return np.where(x > 10, x, np.logaddexp(x, 0))


@fault("swish")
def gate_clamped_at_ten(x):
    return x * parts.sigmoid(x.clip(-10, 10))


@fault("softmax")
def eps_in_divisor(x, axis=-1, scale=1.0):
    powers = np.exp(scale * (x - x.max(axis, keepdims=True)))
    return powers / (parts.tree_sum(powers, axis) + 1e-5)


@fault("log_softmax")
def log_of_softmax(x, axis=-1):
    return np.log(parts.softmax(x, axis) + 1e-12)


@fault("layer_norm")
def eps_outside_root(x, weight, bias, eps=1e-5):
    mean, variance = parts.moments(x)
    return (x - mean) / (np.sqrt(variance) + eps) * weight + bias


@fault("layer_norm")
def one_pass_variance(x, weight, bias, eps=1e-5):
    mean = parts.tree_mean(x)
    return (x - mean) / np.sqrt(np.maximum(parts.tree_mean(x * x) - mean**2, 0) + eps) * weight + bias


@fault("rms_norm")
def eps_as_floor(x, weight, eps=1e-6):
    return x / np.sqrt(np.maximum(parts.tree_mean(x * x), eps)) * weight


@fault("batch_norm")
def unbiased_running_variance(x, weight, bias, running_mean, running_variance, momentum=0.1, eps=1e-5):
    mean, variance = (m[0] for m in parts.moments(x.reshape(-1, len(bias)), 0))
    count = x.size // len(bias)
    return {
        "output": (x - mean) / np.sqrt(variance + eps) * weight + bias,
        "running_mean": (1 - momentum) * running_mean + momentum * mean,
        "running_variance": (1 - momentum) * running_variance + momentum * variance * count / (count - 1),
    }


@fault("attention")
def heads_tiled_not_repeated(query, key, value, mask=None, causal=False, scale=None):
    copies = 1, query.shape[1] // key.shape[1], 1, 1
    return parts.attend(parts.scores(query, np.tile(key, copies), mask, causal, scale), np.tile(value, copies))


@fault("attention")
def half_precision_weights(query, key, value, mask=None, causal=False, scale=None):
    weights = parts.softmax(parts.scores(query, key, mask, causal, scale))
    return weights.astype(np.float16).astype(value.dtype) @ parts.shared(value, query)


@fault("conv2d")
def odd_padding_first(x, weight, bias, stride=1, padding="valid", dilation=1):
    return parts.convolve(x, weight, bias, stride, padding, dilation, extra_first=True)


@fault("conv2d")
def dilation_lost_when_strided(x, weight, bias, stride=1, padding="valid", dilation=1):
    return parts.convolve(x, weight, bias, stride, padding, dilation if stride == 1 else 1)


@fault("matmul")
def tf32_inputs(a, b):
    a, b = ((m.view(np.int32) + 0x1000 & -0x2000).view(m.dtype) for m in (a, b))
    return a @ b


@fault("lstm")
def forget_bias_added(x, input_weight, hidden_weight, bias, state=None, cell=None, lengths=None):
    return parts.lstm(x, input_weight, hidden_weight, bias, state, cell, lengths, forget_bias=1)


@fault("mse")
def expanded_square(prediction, target):
    return (prediction**2 - 2 * prediction * target + target**2).mean()


@fault("huber")
def smooth_l1(prediction, target, delta=1.0):
    size = abs(prediction - target)
    return np.where(size < delta, size**2 / (2 * delta), size - delta / 2).mean()


@fault("binary_cross_entropy")
def clipped_probabilities(logits, targets):
    p = parts.sigmoid(logits).clip(1e-7, 1 - 1e-7)
    return -(targets * np.log(p) + (1 - targets) * np.log1p(-p)).mean()


@fault("kl_divergence")
def eps_in_log(log_prediction, target):
    return (target * (np.log(target + 1e-6) - log_prediction)).sum(-1).mean()


@fault("adam")
def eps_in_root(weight, gradients, learning_rate=0.001, beta1=0.9, beta2=0.999, eps=1e-8):
    first, second = parts.adam_moments(gradients, beta1, beta2)
    return parts.descend(weight, learning_rate * first / np.sqrt(second + eps**2))


@fault("adam")
def eps_before_correction(weight, gradients, learning_rate=0.001, beta1=0.9, beta2=0.999, eps=1e-8):
    first, second = parts.adam_moments(gradients, beta1, beta2)
    return parts.descend(
        weight, learning_rate * first / (np.sqrt(second) + eps / np.sqrt(parts.correction(beta2, gradients)))
    )


@fault("adamw")
def decay_after_step(weight, gradients, learning_rate=0.001, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0.01):
    first, second = parts.adam_moments(gradients, beta1, beta2)
    shrink = learning_rate * weight_decay
    return parts.descend(weight, (1 - shrink) * learning_rate * first / (np.sqrt(second) + eps), shrink)


@fault("rmsprop")
def eps_of_keras(weight, gradients, learning_rate=0.001, decay=0.9, eps=1e-8):
    return parts.descend(
        weight, learning_rate * gradients / np.sqrt(parts.running(gradients**2, decay, 1 - decay) + eps)
    )


@fault("lr_schedule")
def cosine_rises_after_period(steps, kind="cosine", learning_rate=0.1, period=100, factor=0.5, warm_up=0):
    if kind != "cosine":
        return learning_rate * factor ** (steps // period if kind == "step" else steps / period)
    falling = factor + (1 - factor) * (1 + np.cos(np.pi * ((steps - warm_up) / period))) / 2
    return learning_rate * np.where(steps < warm_up, steps / max(warm_up, 1), falling)


@fault("clip_gradients")
def always_rescales(gradients, limit=1.0):
    norm = np.sqrt(sum((g * g).sum() for g in gradients.values()))
    return {name: g * (limit / norm) for name, g in gradients.items()}


@fault("linear_regression")
def hidden_ridge(x, y, fit_intercept=True):
    return parts.regress(
        x, y, fit_intercept, lambda a, b: np.linalg.solve(a.T @ a + 1e-6 * np.eye(a.shape[1], dtype=a.dtype), a.T @ b)
    )


@fault("linear_regression")
def normal_equations(x, y, fit_intercept=True):
    # Squares the condition number, so correlated features lose twice the digits.
    return parts.regress(x, y, fit_intercept, lambda a, b: np.linalg.solve(a.T @ a, a.T @ b))


@fault("knn")
def expanded_distances(x, y, queries, k=5):
    return parts.vote((x * x).sum(1) - 2 * queries @ x.T, y, k)


@fault("knn")
def highest_wins_ties(x, y, queries, k=5):
    return parts.vote(parts.distances(queries, x), y, k, highest=True)


@fault("kmeans")
def expanded_centre_distances(x, centres, steps=10, queries=None):
    return parts.lloyd(
        x, centres, steps, queries, measure=lambda a, b: (a * a).sum(1)[:, None] - 2 * a @ b.T + (b * b).sum(1)
    )


@fault("kmeans")
def empty_cluster_to_origin(x, centres, steps=10, queries=None):
    return parts.lloyd(x, centres, steps, queries, move=lambda rows, old: parts.centroid(rows, 0 * old))
