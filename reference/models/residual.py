"""Networks that add to their features: in steps, or continuously."""

from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.layers import affine, conv, numbered
from refbench.reference.models.network import Network, classifier


def resnet(ops: Any, weights: Named, x: Array, *, state: Named) -> Array:
    """A strided convolution and a max pool, stages of two-convolution residual blocks, a global mean and a head.

    Each convolution is batch-normalized, and `state` holds the running statistics. Later stages halve the image.
    """
    return _resnet(ops, weights, x, state, training=False)[0]


def _resnet_loss(ops: Any, weights: Named, x: Array, labels: Array, *, state: Named) -> tuple[Array, Named]:
    """The loss is the cross-entropy."""
    logits, state = _resnet(ops, weights, x, state, training=True)
    return ops.cross_entropy(logits, labels), state


def _resnet(ops: Any, weights: Named, x: Array, state: Named, training: bool) -> tuple[Array, Named]:
    updated = {}

    def normalized(name: str, x: Array, stride: int) -> Array:
        margin = weights[f"{name}_weight"].shape[0] // 2  # on both sides, which with a stride is not what "same" does
        x = (
            conv(ops, weights, name, x)
            if stride == 1
            else conv(ops, weights, name, ops.pad_images(x, margin), stride, "valid")
        )
        scale, shift, mean, variance = f"{name}_scale", f"{name}_shift", f"{name}_mean", f"{name}_variance"
        y = ops.batch_norm(x, weights[scale], weights[shift], state[mean], state[variance], training=training)
        updated[mean], updated[variance] = y["running_mean"], y["running_variance"]
        return y["output"]

    x = ops.max_pool(ops.pad_images(ops.relu(normalized("stem", x, 2)), 1), size=3)
    for stage in numbered(weights, "stage"):
        for block in numbered(weights, f"{stage}_block"):
            stride = 2 if f"{block}_shortcut_weight" in weights else 1
            change = normalized(f"{block}_second", ops.relu(normalized(f"{block}_first", x, stride)), 1)
            x = ops.relu(change + (x if stride == 1 else normalized(f"{block}_shortcut", x, stride)))
    return affine(ops, weights, "head", ops.mean(x, axis=(1, 2))), updated


def neural_ode(ops: Any, weights: Named, x: Array, *, intervals: int = 2) -> Array:
    """A dense layer, then dh/dt = dense(tanh(dense(h) + t·time_weight)) from t = 0 to 1, then a head.

    The solver is the classical Runge-Kutta method in so many `intervals`, and gradients go through it.
    """

    def slope(t: float, h: Array) -> Array:
        return affine(ops, weights, "field1", ops.tanh(affine(ops, weights, "field0", h) + weights["time_weight"] * t))

    h, dt = affine(ops, weights, "encoder", x), 1 / intervals
    for interval in range(intervals):
        t = interval * dt
        k1 = slope(t, h)
        k2 = slope(t + dt / 2, h + k1 * (dt / 2))
        k3 = slope(t + dt / 2, h + k2 * (dt / 2))
        h = h + (k1 + 2 * (k2 + k3) + slope(t + dt, h + k3 * dt)) * (dt / 6)
    return affine(ops, weights, "head", h)


def pde_surrogate(ops: Any, weights: Named, x: Array) -> Array:
    """A field's next state: the field, plus padded convolutions of it with swish between them."""
    change = x
    for index, name in enumerate(numbered(weights, "conv")):
        change = conv(ops, weights, name, ops.swish(change) if index else change)
    return x + change


def _field_loss(ops: Any, weights: Named, x: Array, labels: Array) -> Array:
    """The loss is the mean squared error."""
    return ops.mse(pde_surrogate(ops, weights, x), labels)


RESNET, NEURAL_ODE, PDE_SURROGATE = (
    Network(resnet, _resnet_loss),
    classifier(neural_ode),
    Network(pde_surrogate, _field_loss),
)
