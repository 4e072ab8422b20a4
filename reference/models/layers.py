"""Layers by name. None is named like an op, since a bug report's script holds both."""

from typing import Any

from refbench.reference.arrays import Array, Named


def numbered(weights: Named, prefix: str) -> list[str]:
    """The layers prefix0, prefix1 and so on, for as long as there are any."""
    names: list[str] = []
    while any(key.startswith(f"{prefix}{len(names)}_") for key in weights):
        names.append(f"{prefix}{len(names)}")
    return names


def affine(ops: Any, weights: Named, name: str, x: Array) -> Array:
    return ops.dense(x, weights[f"{name}_weight"], _bias(ops, weights, name))


def conv(ops: Any, weights: Named, name: str, x: Array, stride: int = 1, padding: str = "same") -> Array:
    return ops.conv2d(x, weights[f"{name}_weight"], _bias(ops, weights, name), stride=stride, padding=padding)


def normalize(ops: Any, weights: Named, name: str, x: Array) -> Array:
    return ops.layer_norm(x, weights[f"{name}_weight"], weights[f"{name}_bias"])


def recurrent(ops: Any, weights: Named, name: str, cell: str, x: Array, /, **given: Array) -> Named:
    """`cell` is rnn, lstm or gru."""
    parts = "input_weight", "hidden_weight", "bias", *(["candidate_bias"] if cell == "gru" else [])
    return dict(getattr(ops, cell)(x, *(weights[f"{name}_{part}"] for part in parts), **given))


def layered(ops: Any, weights: Named, prefix: str, x: Array) -> Array:
    """The dense layers prefix0, prefix1 and so on, with swish between them."""
    for index, name in enumerate(numbered(weights, prefix)):
        x = affine(ops, weights, name, ops.swish(x) if index else x)
    return x


def frozen(ops: Any, weights: Named) -> Named:
    return {name: ops.stop_gradient(weight) for name, weight in weights.items()}


def flatten(ops: Any, x: Array) -> Array:
    return ops.reshape(x, (x.shape[0], -1))


def token_loss(ops: Any, logits: Array, labels: Array, padded: bool = False) -> Array:
    """The cross-entropy at every place, or if `padded` at those whose label is not 0."""
    size = logits.shape[-1]
    counted = ops.astype(ops.indices(size, labels) > 0, logits.dtype) if padded else None
    return ops.cross_entropy(ops.reshape(logits, (-1, size)), ops.reshape(labels, (-1,)), class_weights=counted)


def _bias(ops: Any, weights: Named, name: str) -> Array:
    """A layer has none where the next would cancel it."""
    weight = weights[f"{name}_weight"]
    return weights[f"{name}_bias"] if f"{name}_bias" in weights else ops.zeros((weight.shape[-1],), weight)
