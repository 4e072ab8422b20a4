"""Calls a Keras layer with given weights, so that an entry can be a plain function of its inputs."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import keras
import tensorflow as tf

from refbench.adapters.backend import Tensor
from refbench.adapters.trees import Tree


def apply(kind: Callable[..., Any], x: Tensor, *weights: Tensor, **config: Any) -> Tensor:
    """The layer `kind(**config)` applied to x, with `weights` in place of its own, in its order."""
    layer = built(kind, x.dtype.name, tuple(x.shape), **config)
    if not weights:
        return layer(x)
    with given_weights(layer, weights):
        return layer(x)


def with_statistics(x: Tensor, *weights: Tensor, training: bool, **config: Any) -> Tree:
    """Batch normalization, and its running statistics afterwards."""
    layer = built(keras.layers.BatchNormalization, x.dtype.name, tuple(x.shape), **config)
    with given_weights(layer, weights) as scope:
        y = layer(x, training=training)
    mean, variance = map(scope.get_current_value, (layer.moving_mean, layer.moving_variance))
    return {"output": y, "running_mean": mean, "running_variance": variance}


def given_weights(layer: keras.Layer, weights: Sequence[Tensor]) -> Any:
    return keras.StatelessScope(list(zip(layer.weights, weights, strict=True)))


@lru_cache(maxsize=256)
def built(kind: Callable[..., Any], dtype: str, *shapes: Any, listed: bool = False, **config: Any) -> keras.Layer:
    """A layer is built once and outside any graph, as in a model, so that later calls do not pay for it.

    `listed` is for layers that take their inputs as one list.
    """
    with tf.init_scope():
        layer = kind(dtype=dtype, **config)
        layer.build(*([list(shapes)] if listed else shapes))
    return layer
