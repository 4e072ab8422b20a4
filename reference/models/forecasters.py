"""Networks that continue a series, given as (batch, time, features)."""

from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.layers import affine, numbered, recurrent
from refbench.reference.models.network import Network


def rnn_forecaster(ops: Any, weights: Named, x: Array, *, cell: str = "rnn") -> Array:
    """A recurrent layer (rnn, lstm or gru), and a dense one from its last state to the next values (batch, horizon).

    If there are weights for it, a convolution of stride 2 with ReLU shortens the series first.
    """
    if "conv_weight" in weights:
        x = ops.relu(ops.conv1d(x, weights["conv_weight"], weights["conv_bias"], stride=2))
    return affine(ops, weights, "head", recurrent(ops, weights, "recurrent", cell, x)["state"][0])


def _forecast_loss(ops: Any, weights: Named, x: Array, labels: Array, *, cell: str = "rnn") -> Array:
    """The loss is Huber's."""
    return ops.huber(rnn_forecaster(ops, weights, x, cell=cell), labels)


def tcn(ops: Any, weights: Named, x: Array) -> Array:
    """A temporal convolutional network: residual blocks of two causal convolutions, with dilations 1, 2, 4 and so on.

    Returns a forecast at every time, as (batch, time, horizon).
    """
    x = affine(ops, weights, "widen", x)
    for level, block in enumerate(numbered(weights, "block")):
        change = x
        for name in f"{block}_first", f"{block}_second":
            kernel, bias = weights[f"{name}_weight"], weights[f"{name}_bias"]
            change = ops.relu(ops.conv1d(change, kernel, bias, padding="causal", dilation=2**level))
        x = x + change
    return affine(ops, weights, "head", x)


def _every_time_loss(ops: Any, weights: Named, x: Array, labels: Array) -> Array:
    """The loss is Huber's."""
    return ops.huber(tcn(ops, weights, x), labels)


RNN_FORECASTER, TCN = Network(rnn_forecaster, _forecast_loss), Network(tcn, _every_time_loss)
