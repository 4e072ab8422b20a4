"""Recurrent layers."""

from typing import Any

import tensorflow as tf
from keras import layers

from refbench.adapters.backend import Tensor
from refbench.adapters.tensorflow.layers import built, given_weights
from refbench.adapters.trees import Tree


def rnn(
    x: Tensor, input_weight: Tensor, hidden_weight: Tensor, bias: Tensor, *, state: Tensor, lengths: Tensor
) -> Tree:
    return _run(layers.SimpleRNN, x, (input_weight, hidden_weight, bias), {"state": state}, lengths)


def lstm(
    x: Tensor,
    input_weight: Tensor,
    hidden_weight: Tensor,
    bias: Tensor,
    *,
    state: Tensor,
    cell: Tensor,
    lengths: Tensor,
) -> Tree:
    return _run(layers.LSTM, x, (input_weight, hidden_weight, bias), {"state": state, "cell": cell}, lengths)


def gru(
    x: Tensor,
    input_weight: Tensor,
    hidden_weight: Tensor,
    bias: Tensor,
    candidate_bias: Tensor,
    *,
    state: Tensor,
    lengths: Tensor,
    reset_after: bool,
) -> Tree:
    hidden_bias = tf.pad(candidate_bias, [(0, 0), (2 * candidate_bias.shape[1], 0)])
    biases = tf.stack([bias, hidden_bias], axis=1) if reset_after else bias + hidden_bias
    return _run(
        layers.GRU, x, (input_weight, hidden_weight, biases), {"state": state}, lengths, reset_after=reset_after
    )


def _layer(*, of: Any, directions: int, dtype: str, **config: Any) -> Any:
    config["recurrent_initializer"] = "zeros"  # these weights are never used, and the default needs a QR in this dtype
    layer = of(return_sequences=True, return_state=True, zero_output_for_mask=True, dtype=dtype, **config)
    return layer if directions == 1 else layers.Bidirectional(layer, dtype=dtype)


def _run(kind: Any, x: Tensor, weights: tuple[Tensor, ...], states: Tree, lengths: Tensor, **config: Any) -> Tree:
    directions, size, _ = weights[1].shape
    layer = built(_layer, x.dtype.name, tuple(x.shape), of=kind, directions=directions, units=size, **config)
    start = None if states["state"] is None else [state[way] for way in range(directions) for state in states.values()]
    mask = None if lengths is None else tf.sequence_mask(lengths, x.shape[1])
    with given_weights(layer, [weight[way] for way in range(directions) for weight in weights]):
        output, *ends = layer(x, initial_state=start, mask=mask)
    return {"output": output} | {name: tf.stack(ends[index :: len(states)]) for index, name in enumerate(states)}
