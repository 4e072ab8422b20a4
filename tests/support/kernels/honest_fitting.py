"""Stable rewrites of losses, optimizers and estimators, in the working precision."""

import numpy as np
from scipy import linalg, special

from . import parts
from .registry import honest


@honest("mse")
def dot_per_block(prediction, target):
    error = (prediction - target).ravel()
    return sum(error[span] @ error[span] for span in parts.spans(error.size, 1024)) * (1 / error.size)


@honest("mae")
def rows_then_columns(prediction, target):
    return parts.tree_mean(abs(prediction - target), 0).mean()


@honest("huber")
def piecewise(prediction, target, delta=1.0):
    size = abs(prediction - target)
    return np.where(size < delta, size**2 / 2, delta * (size - delta / 2)).mean()


@honest("binary_cross_entropy")
def two_softpluses(logits, targets):
    return (targets * np.logaddexp(0, -logits) + (1 - targets) * np.logaddexp(0, logits)).mean()


@honest("cross_entropy")
def folded_rows(logits, labels):
    return -parts.tree_mean(parts.picked(parts.log_softmax(logits), labels))[0]


@honest("kl_divergence")
def entropy_apart(log_prediction, target):
    return (special.xlogy(target, target).sum(-1) - (target * log_prediction).sum(-1)).mean()


@honest("sgd")
def velocities_first(weight, gradients, learning_rate=0.01, momentum=0.0, nesterov=False):
    velocity = parts.running(gradients, momentum, 1)
    return parts.descend(weight, learning_rate * (gradients + momentum * velocity if nesterov else velocity))


@honest("adam")
def corrections_from_expm1(weight, gradients, learning_rate=0.001, beta1=0.9, beta2=0.999, eps=1e-8):
    first, second = parts.adam_moments(gradients, beta1, beta2)
    return parts.descend(weight, learning_rate * first * (1 / (np.sqrt(second) + eps)))


@honest("adamw")
def decay_as_factor(weight, gradients, learning_rate=0.001, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0.01):
    first, second = parts.adam_moments(gradients, beta1, beta2)
    return parts.descend(weight, learning_rate * first / (np.sqrt(second) + eps), learning_rate * weight_decay)


@honest("adagrad")
def root_from_hypot(weight, gradients, learning_rate=0.01, eps=1e-10):
    return parts.descend(weight, learning_rate * gradients / (np.hypot.accumulate(abs(gradients)) + eps))


@honest("clip_gradients")
def norm_of_norms(gradients, limit=1.0):
    norm = np.hypot.reduce([np.sqrt(parts.tree_sum(g.ravel() ** 2)[0]) for g in gradients.values()])
    return {name: g * min(1, limit / norm) for name, g in gradients.items()}


@honest("linear_regression")
def householder_qr(x, y, fit_intercept=True):
    def solve(a, b):
        q, r = linalg.qr(a, mode="economic")
        return linalg.solve_triangular(r, q.T @ b)

    return parts.regress(x, y, fit_intercept, solve)


@honest("linear_regression")
def modified_gram_schmidt(x, y, fit_intercept=True):
    def solve(a, b):
        columns, r = np.vstack([a.T, b]), np.zeros((a.shape[1], a.shape[1] + 1), a.dtype)
        for i in range(len(r)):
            unit = columns[i] / np.sqrt(parts.tree_sum(columns[i] ** 2))
            r[i, i:] = parts.tree_sum(columns[i:] * unit)[:, 0]
            columns[i:] -= np.outer(r[i, i:], unit)
        return linalg.solve_triangular(r[:, :-1], r[:, -1])

    return parts.regress(x, y, fit_intercept, solve)


@honest("knn")
def sorted_roots(x, y, queries, k=5):
    return parts.vote(np.sqrt(parts.distances(queries, x)), y, k)


@honest("kmeans")
def cluster_by_cluster(x, centres, steps=10, queries=None):
    return parts.lloyd(x, centres, steps, queries)


@honest("kmeans")
def folded_plain_means(x, centres, steps=10, queries=None):
    return parts.lloyd(
        x, centres, steps, queries, move=lambda rows, old: parts.tree_mean(rows, 0)[0] if len(rows) else old
    )


@honest("cross_entropy")
def logsumexp_minus_logit(logits, labels):
    peak = logits.max(-1, keepdims=True)
    return parts.picked(peak + np.log(parts.tree_sum(np.exp(logits - peak))) - logits, labels).mean()


@honest("mse")
def thirty_two_accumulators(prediction, target):
    squares = ((prediction - target) ** 2).ravel()
    return np.pad(squares, (0, -squares.size % 32)).reshape(-1, 32).cumsum(0)[-1].sum() / squares.size


@honest("rmsprop")
def running_mean_by_lerp(weight, gradients, learning_rate=0.001, decay=0.9, eps=1e-8):
    mean, steps = 0, []
    for gradient in gradients:
        mean = mean + (1 - decay) * (gradient**2 - mean)
        steps.append(gradient * (learning_rate / (np.sqrt(mean) + eps)))
    return parts.descend(weight, steps)
