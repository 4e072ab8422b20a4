"""Right outputs with wrong gradients, in torch."""

from . import parts
from .registry import fault


def _normalized(x, eps):
    centred = x - x.mean(-1, keepdim=True)
    return centred * (centred.square().mean(-1, keepdim=True) + eps).rsqrt()


def _dense(x, weight, bias, backward):
    y = parts.with_backward(lambda x, w, b: x @ w + b, backward, x.reshape(-1, len(weight)), weight, bias)
    return y.reshape(*x.shape[:-1], -1)


@fault("relu", "torch")
def passes_at_zero_and_below(x):
    return parts.with_backward(lambda x: x.relu(), lambda dy, y, x: dy * (y >= 0), x)


@fault("relu", "torch")
def dead_below_eps(x):
    return parts.with_backward(lambda x: x.relu(), lambda dy, y, x: dy * (x > 1e-6), x)


@fault("leaky_relu", "torch")
def default_slope_backward(x, slope=0.01):
    return parts.with_backward(lambda x: x.where(x > 0, slope * x), lambda dy, y, x: dy.where(x > 0, 0.01 * dy), x)


@fault("elu", "torch")
def alpha_forgotten_backward(x, alpha=1.0):
    return parts.with_backward(
        lambda x: x.where(x > 0, alpha * x.expm1()), lambda dy, y, x: dy.where(x > 0, dy * (y + 1)), x
    )


@fault("elu", "torch")
def nan_from_unused_branch(x, alpha=1.0):
    return x.where(x > 0, alpha * x.expm1())


@fault("sigmoid", "torch")
def output_saved_in_half(x):
    return parts.with_backward(lambda x: x.sigmoid(), lambda dy, y, x: dy * y.half() * (1 - y.half()), x)


@fault("swish", "torch")
def gate_detached(x):
    return x * x.sigmoid().detach()


@fault("softplus", "torch")
def kinks_at_zero(x):
    return x.relu() + (-x.abs()).exp().log1p()


@fault("softmax", "torch")
def scale_forgotten_backward(x, scale=1.0):
    return parts.with_backward(
        lambda x: (scale * (x - x.amax(-1, keepdim=True))).softmax(-1),
        lambda dy, y, x: y * (dy - (dy * y).sum(-1, keepdim=True)),
        x,
    )


@fault("log_softmax", "torch")
def backward_on_last_axis(x, axis=-1):
    return parts.with_backward(
        lambda x: x.log_softmax(axis), lambda dy, y, x: dy - y.exp() * dy.sum(-1, keepdim=True), x
    )


@fault("layer_norm", "torch")
def variance_detached(x, weight, bias, eps=1e-5):
    centred = x - x.mean(-1, keepdim=True)
    return centred * (centred.square().mean(-1, keepdim=True) + eps).rsqrt().detach() * weight + bias


@fault("layer_norm", "torch")
def weight_gradient_of_8192_rows(x, weight, bias, eps=1e-5):
    z = _normalized(x, eps).reshape(-1, len(weight))
    scaled = parts.with_backward(lambda z, w: z * w, lambda dy, y, z, w: (dy * w, (dy * z)[:8192].sum(0)), z, weight)
    return scaled.reshape(x.shape) + bias


@fault("rms_norm", "torch")
def eps_forgotten_backward(x, weight, eps=1e-6):
    def backward(dz, z, x):
        return (dz - z * (dz * z).mean(-1, keepdim=True)) * x.square().mean(-1, keepdim=True).clamp(min=1e-30).rsqrt()

    return parts.with_backward(lambda x: x * (x.square().mean(-1, keepdim=True) + eps).rsqrt(), backward, x) * weight


@fault("dense", "torch")
def bias_gradient_drops_tail(x, weight, bias):
    return _dense(
        x, weight, bias, lambda dy, y, x, w, b: (dy @ w.T, x.T @ dy, dy[: len(dy) // 1024 * 1024 or None].sum(0))
    )


@fault("dense", "torch")
def input_saved_in_bfloat16(x, weight, bias):
    return _dense(x, weight, bias, lambda dy, y, x, w, b: (dy @ w.T, x.bfloat16().to(x.dtype).T @ dy, dy.sum(0)))


@fault("tanh", "torch")
def cotangent_assumed_packed(x):
    return parts.with_backward(
        lambda x: x.tanh(), lambda dy, y, x: dy.as_strided(dy.shape, dy.contiguous().stride()) * (1 - y * y), x
    )


@fault("sigmoid", "torch")
def backward_overwrites_cotangent(x):
    return parts.with_backward(lambda x: x.sigmoid(), lambda dy, y, x: dy.mul_(y * (1 - y)), x)


@fault("embedding", "torch")
def repeated_ids_overwrite(weight, ids):
    return parts.with_backward(lambda w: w[ids], lambda dy, y, w: w.new_zeros(w.shape).index_put_((ids,), dy), weight)


@fault("cumsum", "torch")
def backward_not_reversed(x, axis=-1):
    return parts.with_backward(lambda x: x.cumsum(axis), lambda dy, y, x: dy.cumsum(axis), x)


@fault("max_pool", "torch")
def ties_share_gradient(x, size=2, stride=2):
    return x.unfold(1, size, stride).unfold(2, size, stride).amax((-2, -1))


@fault("mse", "torch")
def upstream_gradient_ignored(prediction, target):
    return parts.with_backward(
        lambda p: (p - target).square().mean(), lambda dy, y, p: 2 * (p - target) / p.numel(), prediction
    )


@fault("huber", "torch")
def backward_clips_at_one(prediction, target, delta=1.0):
    def forward(error):
        return (error.square() / 2).where(error.abs() < delta, delta * (error.abs() - delta / 2))

    return parts.with_backward(forward, lambda dy, y, error: dy * error.clamp(-1, 1), prediction - target).mean()


@fault("binary_cross_entropy", "torch")
def kinks_at_zero_logit(logits, targets):
    return (logits.clamp(min=0) - logits * targets + (-logits.abs()).exp().log1p()).mean()


@fault("attention", "torch")
def shared_keys_get_one_gradient(query, key, value, scale=None):
    copies = query.shape[1] // key.shape[1]
    key = parts.with_backward(lambda k: k.repeat_interleave(copies, 1), lambda dy, y, k: dy[:, ::copies], key)
    return (query @ key.mT * (scale or query.shape[-1] ** -0.5)).softmax(-1) @ value.repeat_interleave(copies, 1)
