"""Correct building blocks in the working precision. A fault replaces one step and takes the rest from here."""

import math

import numpy as np

LOG2E = math.log2(math.e)


def spans(count, block):
    return [slice(start, min(start + block, count)) for start in range(0, count, block)]


def tree_sum(x, axis=-1):
    """Fold in halves, as a warp does. Keeps the axis."""
    x = np.moveaxis(x, axis, 0)
    while len(x) > 1:
        half = len(x) // 2
        x = np.concatenate([x[:half] + x[half : 2 * half], x[2 * half :]])
    return np.moveaxis(x, 0, axis)


def tree_mean(x, axis=-1):
    return tree_sum(x, axis) / x.shape[axis]


def moments(x, axis=-1):
    """The mean and the biased variance, in two passes."""
    mean = tree_mean(x, axis)
    return mean, tree_mean((x - mean) ** 2, axis)


def normalized(x, eps, axis=-1):
    mean, variance = moments(x, axis)
    return (x - mean) / np.sqrt(variance + eps)


def sigmoid(x):
    small = np.exp(-abs(x))
    return np.where(x < 0, small, 1) / (1 + small)


def softmax(x, axis=-1):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / tree_sum(powers, axis)


def log_softmax(x):
    x = x - x.max(-1, keepdims=True)
    return x - np.log(tree_sum(np.exp(x)))


def picked(x, labels):
    """Each row's value at its label, or its expectation under soft labels."""
    return (x * labels).sum(-1) if labels.ndim == 2 else x[np.arange(len(x)), labels]


def shared(heads, query):
    return heads.repeat(query.shape[1] // heads.shape[1], 1)


def scores(query, key, mask=None, causal=False, scale=None):
    products = query @ shared(key, query).mT * (scale or query.shape[-1] ** -0.5)
    if causal:
        products = np.where(np.tri(*products.shape[-2:], dtype=bool), products, -np.inf)
    return products if mask is None else np.where(mask, products, -np.inf)


def attend(logits, value):
    return softmax(logits) @ shared(value, logits)


def flash(logits, value, block, *, rescale_total=True, rescale_output=True, guard=True):
    """Online softmax over blocks of keys. The guard is for rows that have met only masked keys so far."""
    value, peak, total, output = shared(value, logits), np.full_like(logits[..., :1], -np.inf), 0, 0
    for keys in spans(logits.shape[-1], block):
        higher = np.maximum(peak, logits[..., keys].max(-1, keepdims=True))
        shift = np.where(np.isneginf(higher), 0, higher) if guard else higher
        fade, powers, peak = np.exp(peak - shift), np.exp(logits[..., keys] - shift), higher
        total = total * (fade if rescale_total else 1) + powers.sum(-1, keepdims=True)
        output = output * (fade if rescale_output else 1) + powers @ value[..., keys, :]
    return output / total


def taps(x, kernel, stride=1, padding="valid", dilation=1, *, fill=0, extra_first=False):
    """For each tap of a window over images, its position and the pixels that it meets."""
    pads, counts = [], []
    for size, width in zip(x.shape[1:3], kernel, strict=True):
        span = (width - 1) * dilation + 1
        total = max((-(-size // stride) - 1) * stride + span - size, 0) if padding == "same" else 0
        total = 2 * padding if isinstance(padding, int) else total
        before = (total + extra_first) // 2
        pads.append((before, total - before))
        counts.append((size + total - span) // stride + 1)
    x = np.pad(x, [(0, 0), *pads, (0, 0)], constant_values=fill)
    return [
        ((i, j), x[:, i * dilation :: stride, j * dilation :: stride][:, : counts[0], : counts[1]])
        for i, j in np.ndindex(*kernel)
    ]


def convolve(x, weight, bias, *geometry, **options):
    return sum(pixels @ weight[tap] for tap, pixels in taps(x, weight.shape[:2], *geometry, **options)) + bias


def windows(x, size, stride, padding, fill=0):
    return np.stack([pixels for _, pixels in taps(x, (size, size), stride, padding, fill=fill)])


def angles(x, base, start):
    time, width = x.shape[-2:]
    rates = base ** (-np.arange(0, width, 2, dtype=x.dtype) / width)
    return np.outer(np.arange(start, start + time, dtype=x.dtype), rates)


def rotate(x, angle):
    first, second = np.split(x, 2, -1)
    turned = (first + 1j * second) * np.exp(1j * angle)
    return np.concatenate([turned.real, turned.imag], -1)


def lstm(x, input_weight, hidden_weight, bias, state, cell, lengths, *, rests=True, forget_bias=0):
    """Without `rests`, the states run on through the padding."""
    batch, time, _ = x.shape
    lengths = np.full(batch, time) if lengths is None else lengths
    zeros = np.zeros((len(bias), batch, hidden_weight.shape[1]), x.dtype)
    state, cell = (zeros.copy() if given is None else given.copy() for given in (state, cell))
    output = np.zeros((time, *zeros.shape), x.dtype)
    for way, (h, c) in enumerate(zip(state, cell, strict=True)):
        fused = np.vstack([input_weight[way], hidden_weight[way]])
        for t in reversed(range(time)) if way else range(time):
            rows = t < lengths if rests else slice(None)
            i, f, g, o = np.split(np.hstack([x[rows, t], h[rows]]) @ fused + bias[way], 4, -1)
            c[rows] = sigmoid(f + forget_bias) * c[rows] + sigmoid(i) * np.tanh(g)
            h[rows] = sigmoid(o) * np.tanh(c[rows])
            output[t, way] = h * (t < lengths)[:, None]
    return {"output": output.transpose(2, 0, 1, 3).reshape(batch, time, -1), "state": state, "cell": cell}


def running(gradients, decay, gain):
    """s = decay·s + gain·g from zero, at every step."""
    sums = gain * gradients
    for step in range(1, len(sums)):
        sums[step] += decay * sums[step - 1]
    return sums


def correction(beta, gradients, first=1):
    """1 - beta^step at every step, without the cancellation."""
    steps = np.arange(first, first + len(gradients), dtype=gradients.dtype)
    return -np.expm1(steps * math.log(beta))[:, None, None]


def adam_moments(gradients, beta1, beta2):
    """Both corrected for their bias."""
    first, second = running(gradients, beta1, 1 - beta1), running(gradients**2, beta2, 1 - beta2)
    return first / correction(beta1, gradients), second / correction(beta2, gradients)


def descend(weight, steps, shrink=0):
    """The updates as a stored weight takes them."""
    path = [weight]
    for step in steps:
        path.append(path[-1] * (1 - shrink) - step)
    return {"update": np.diff(path, axis=0)}


def distances(a, b):
    """Squared, one feature at a time."""
    return sum((a[:, None, feature] - b[:, feature]) ** 2 for feature in range(a.shape[1]))


def vote(far, y, k, *, highest=False):
    near = y[np.argsort(far, axis=1, kind="stable")[:, :k]]
    if y.dtype.kind == "f":
        return near.mean(1)
    tallies = [np.bincount(row) for row in near]
    return np.array([len(t) - 1 - t[::-1].argmax() if highest else t.argmax() for t in tallies], y.dtype)


def centroid(rows, old):
    return rows[0] + tree_mean(rows - rows[0], 0)[0] if len(rows) else old


def lloyd(x, centres, steps, queries, *, measure=distances, move=centroid):
    for _ in range(steps):
        labels = measure(x, centres).argmin(1)
        centres = np.stack([move(x[labels == index], old) for index, old in enumerate(centres)])
    far = measure(x, centres)
    fitted = {"centres": centres, "labels": far.argmin(1), "inertia": far.min(1).sum()}
    return fitted if queries is None else fitted | {"predictions": measure(queries, centres).argmin(1)}


def regress(x, y, fit_intercept, solve):
    """`solve` gets centred data with independent columns. Dependent ones are first reduced to their row space."""
    x_mean, y_mean = tree_mean(x, 0)[0] * fit_intercept, y.mean() * fit_intercept
    varying = (x - x[0] * fit_intercept).astype(float)
    lengths = np.linalg.norm(varying, axis=0) + (np.ptp(varying, axis=0) == 0)
    rank, vt = np.linalg.matrix_rank(varying / lengths), np.linalg.svd(varying, full_matrices=False)[2]
    basis = (np.eye(x.shape[1]) if rank == x.shape[1] else vt[:rank].T).astype(x.dtype)
    coef = basis @ solve((x - x_mean) @ basis, y - y_mean)
    return {"coef": coef, "intercept": y_mean - x_mean @ coef}


def with_backward(forward, backward, *tensors):
    """forward(*tensors) in torch, differentiated by backward(dy, y, *tensors)."""
    import torch

    class Custom(torch.autograd.Function):
        @staticmethod
        def forward(context, *inputs):
            y = forward(*inputs)
            context.save_for_backward(y, *inputs)
            return y

        @staticmethod
        def backward(context, dy):
            return backward(dy, *context.saved_tensors)

    return Custom.apply(*tensors)
