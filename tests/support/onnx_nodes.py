"""Each ONNX operator in the reference's terms.

A translator names the inputs and attributes that the reference has an option for. Any other makes the case a skip.
"""

import numpy as np

from refbench import expected
from refbench.reference import optimizers


class NoSuchOption(Exception):
    pass


def need(condition, what):
    if not condition:
        raise NoSuchOption(what)


def _same(values, what):
    need(len(set(values)) == 1, f"{what} that differ by axis")
    return values[0]


def _channels_last(task, x, *arrays, **options):
    return np.moveaxis(expected(task, np.moveaxis(x, 1, -1), *arrays, **options), -1, 1)


def _padding(pads, auto_pad, x, kernel, stride):
    if auto_pad == "SAME_LOWER":
        totals = [max(k - 1 - (n - 1) % stride, 0) for n, k in zip(x.shape[2:], kernel, strict=True)]
        return tuple((total - total // 2, total // 2) for total in totals)
    if pads:
        return tuple(zip(pads[: len(pads) // 2], pads[len(pads) // 2 :], strict=True))
    return "same" if auto_pad == "SAME_UPPER" else "valid"


def _conv(x, w, *, kernel_shape, pads=None, strides=(1,), auto_pad=None):
    stride = _same(strides, "strides")
    padding = _padding(pads, auto_pad, x, kernel_shape, stride)
    return _channels_last("conv2d", x, w.transpose(2, 3, 1, 0), np.zeros(len(w)), stride=stride, padding=padding)


def _conv_transpose(
    x, w, *, pads=None, strides=(1,), dilations=(1,), auto_pad=None, output_padding=(0,), kernel_shape=None
):
    need(x.ndim == 4, "other than two spatial axes")
    options = {"stride": _same(strides, "strides"), "dilation": _same(dilations, "dilations")}
    options |= {
        "padding": _padding(pads, auto_pad, x, None, None),
        "output_padding": _same(output_padding, "output padding"),
    }
    return _channels_last("conv_transpose2d", x, w.transpose(2, 3, 1, 0), np.zeros(w.shape[1]), **options)


def _pool(task):
    def translate(
        x, *, kernel_shape, strides=(1,), pads=None, auto_pad=None, ceil_mode=0, count_include_pad=0, dilations=(1,)
    ):
        need(x.ndim == 4, "other than two spatial axes")
        need(set(dilations) == {1}, "dilated pooling")
        stride = _same(strides, "strides")
        options = {"count_padding": bool(count_include_pad)} if task == "avg_pool" else {}
        options |= {"padding": _padding(pads, auto_pad, x, kernel_shape, stride), "ceil_mode": bool(ceil_mode)}
        return _channels_last(task, x, size=_same(kernel_shape, "sizes"), stride=stride, **options)

    return translate


def _resize(x, roi=None, scales=None, sizes=None, *, mode, coordinate_transformation_mode="half_pixel"):
    factors = scales if sizes is None else sizes / x.shape
    factor = _same(factors[2:].tolist(), "factors")
    need(factor >= 1 and factor % 1 == 0, "a factor that is not whole")
    need(mode != "cubic" and coordinate_transformation_mode in ("half_pixel", "align_corners"), "another interpolation")
    options = {
        "method": mode.replace("linear", "bilinear"),
        "align_corners": coordinate_transformation_mode != "half_pixel",
    }
    return _channels_last("upsample", x, factor=int(factor), **options)


def _reduce(statistic):
    def translate(x, axes=(), *, keepdims=1):
        need(x.size and len(axes) <= 1, "empty sets, or several axes")
        y = expected("reductions", x, statistic=statistic, axis=int(axes[0]) if len(axes) else None)
        return np.expand_dims(y, tuple(axes) or tuple(range(x.ndim))) if keepdims else y

    return translate


def _trailing_norm(task):
    def translate(x, *weights, axis=-1, epsilon=1e-5):
        rows = x.reshape(*x.shape[:axis], -1)
        return expected(task, rows, *(w.ravel() for w in weights), eps=epsilon).reshape(x.shape)

    return translate


def _batch_norm(x, *arrays, epsilon=1e-5, training_mode=0):
    result = expected("batch_norm", np.moveaxis(x, 1, -1), *arrays, eps=epsilon, training=bool(training_mode))
    return np.moveaxis(result["output"], -1, 1), result["running_mean"], result["running_variance"]


def _recurrent(task, gate_order):
    def translate(x, w, r, b=None, *, hidden_size, layout=0, direction="forward"):
        need(direction != "reverse", "running only backward")
        columns = (hidden_size * np.array(gate_order)[:, None] + np.arange(hidden_size)).ravel()
        outer, inner = np.split(np.zeros((len(w), 2 * len(columns))) if b is None else b, 2, axis=1)
        weights = [w.mT[..., columns], r.mT[..., columns], (outer + inner)[:, columns]]
        gru = {"candidate_bias": np.zeros((len(w), hidden_size)), "reset_after": False} if task == "gru" else {}
        result = expected(task, x if layout else x.swapaxes(0, 1), *weights, **gru)
        y = result.pop("output")
        y = y.reshape(*y.shape[:2], len(w), hidden_size)
        return y if layout else y.transpose(1, 2, 0, 3), *(state.swapaxes(0, layout) for state in result.values())

    return translate


def _attention(q, k, v, mask=None, *, is_causal=0, scale=None, q_num_heads=None, kv_num_heads=None):
    need(mask is None or mask.dtype == bool, "additive masks")
    flat = q.ndim == 3
    if flat:
        counts = q_num_heads, kv_num_heads, kv_num_heads
        q, k, v = (x.reshape(*x.shape[:2], n, -1).swapaxes(1, 2) for x, n in zip((q, k, v), counts, strict=True))
    y = expected("attention", q, k, v, mask=mask, causal=bool(is_causal), scale=scale)
    return y.swapaxes(1, 2).reshape(len(y), y.shape[2], -1) if flat else y


def _cross_entropy(x, labels, weights=None, *, reduction="mean"):
    need(reduction == "mean", "another reduction than the mean")
    rows = np.moveaxis(x, 1, -1).reshape(-1, x.shape[1])
    return expected("cross_entropy", rows, labels.ravel(), class_weights=weights), expected("log_softmax", x, axis=1)


def _gemm(a, b, c=0.0, *, transA=0, transB=0):
    return expected("dense", a.T if transA else a, b.T if transB else b, c)


def _matmul(a, b):
    need(min(a.ndim, b.ndim) > 1, "vectors")
    return expected("matmul", a, b)


def _top_k(x, k, *, axis=-1):
    need(len(np.unique(x)) == x.size, "an order among ties")
    return tuple(np.moveaxis(y, -1, axis) for y in expected("top_k", np.moveaxis(x, axis, -1), k=int(k[0])).values())


def _gather(weight, ids, *, axis):
    need(ids.min() >= 0, "counting from the end")
    return np.moveaxis(
        expected("embedding", np.moveaxis(weight, axis, 0), ids), range(ids.ndim), range(axis, axis + ids.ndim)
    )


def _dropout(x, rate=0.5, training=False, *, seed=None, ratio=None):
    need(not training or rate == 0, "ONNX's own random numbers")
    return expected("dropout", x, rate=float(rate), training=bool(training))


def _swish(x, *, alpha):
    need(alpha == 1, "a scaled gate")
    return expected("swish", x)


def _stepped(rule, parts, rate, arrays, norm_coefficient, step=1, **options):
    """ONNX lists all weights, all gradients, then each part of the state, and adds an L2 penalty to the gradient."""
    count = len(arrays) // (2 + len(parts))
    results = []
    for weight, gradient, *state in (arrays[i::count] for i in range(count)):
        gradient = gradient + norm_coefficient * weight
        moved, state = rule(weight, gradient, dict(zip(parts, state, strict=True)), step, learning_rate=rate, **options)
        results.append((moved, *state.values()))
    return tuple(value for part in zip(*results, strict=True) for value in part)


def _momentum(rate, step, *arrays, alpha, beta, mode, norm_coefficient):
    need(step == 0 or beta == 1, "dampening")
    return _stepped(
        optimizers.sgd, ["velocity"], rate, arrays, norm_coefficient, momentum=alpha, nesterov=mode == "nesterov"
    )


def _adagrad(rate, step, *arrays, decay_factor, epsilon, norm_coefficient):
    return _stepped(
        optimizers.adagrad, ["sum_of_squares"], rate / (1 + step * decay_factor), arrays, norm_coefficient, eps=epsilon
    )


def _adam(rate, step, *arrays, alpha, beta, epsilon, norm_coefficient):
    """At step 0 ONNX skips the bias correction, which is the same as having taken very many steps."""
    need(step == 0, "a later step")
    parts = ["first_moment", "second_moment"]
    return _stepped(optimizers.adam, parts, rate, arrays, norm_coefficient, 10**6, beta1=alpha, beta2=beta, eps=epsilon)


TRANSLATORS = {
    **{op: lambda x, op=op: expected(op.lower(), x) for op in ("Sigmoid", "Tanh", "Relu", "Selu", "Softplus")},
    "LeakyRelu": lambda x, *, alpha=0.01: expected("leaky_relu", x, slope=alpha),
    "Elu": lambda x, *, alpha=1.0: expected("elu", x, alpha=alpha),
    "Gelu": lambda x, *, approximate=None: expected("gelu", x, approximate=approximate == "tanh"),
    "Swish": _swish,
    "Softmax": lambda x, *, axis=-1: expected("softmax", x, axis=axis),
    "LogSoftmax": lambda x, *, axis=-1: expected("log_softmax", x, axis=axis),
    "Gemm": _gemm,
    "MatMul": _matmul,
    **{
        "ReduceSum": _reduce("sum"),
        "ReduceMean": _reduce("mean"),
        "ReduceMax": _reduce("maximum"),
        "ReduceL2": _reduce("norm"),
    },
    "CumSum": lambda x, axis: expected("cumsum", x, axis=int(axis)),
    "TopK": _top_k,
    "Gather": _gather,
    "Dropout": _dropout,
    "BatchNormalization": _batch_norm,
    "LayerNormalization": _trailing_norm("layer_norm"),
    "RMSNormalization": _trailing_norm("rms_norm"),
    "GroupNormalization": lambda x, w, b, *, num_groups, epsilon=1e-5: _channels_last(
        "group_norm", x, w, b, groups=num_groups, eps=epsilon
    ),
    "InstanceNormalization": lambda x, w, b, *, epsilon=1e-5: _channels_last(
        "group_norm", x, w, b, groups=len(w), eps=epsilon
    ),
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "MaxPool": _pool("max_pool"),
    "AveragePool": _pool("avg_pool"),
    "GlobalAveragePool": lambda x: _channels_last("avg_pool", x, size=None),
    "Resize": _resize,
    **{"RNN": _recurrent("rnn", [0]), "LSTM": _recurrent("lstm", [0, 2, 3, 1]), "GRU": _recurrent("gru", [1, 0, 2])},
    "Attention": _attention,
    "SoftmaxCrossEntropyLoss": _cross_entropy,
    **{"Momentum": _momentum, "Adagrad": _adagrad, "Adam": _adam},
}
