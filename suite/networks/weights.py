"""Random weights for each kind of layer, under the names that the wiring expects."""

import math
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from refbench.reference.arrays import Named
from refbench.suite.cases import Draw


def merged(parts: Iterable[Named]) -> Named:
    return {name: value for part in parts for name, value in part.items()}


def layer(draw: Draw, name: str, *shape: int, gain: float = math.sqrt(2)) -> Named:
    """A dense layer or a convolution, at He's scale. The bias keeps a blank patch of an image off the ReLU's kink."""
    return {f"{name}_weight": gain * draw.weight(*shape), f"{name}_bias": draw.rng.uniform(0.01, 0.1, shape[-1])}


def dense_layers(draw: Draw, *widths: int, gain: float = math.sqrt(2), prefix: str = "dense") -> Named:
    return merged(layer(draw, f"{prefix}{i}", *shape, gain=gain) for i, shape in enumerate(pairwise(widths)))


def conv_layers(draw: Draw, prefix: str, kernels: Iterable[int], *channels: int) -> Named:
    shapes = zip(kernels, pairwise(channels), strict=False)
    return merged(layer(draw, f"{prefix}{i}", k, k, *pair) for i, (k, pair) in enumerate(shapes))


def norm(draw: Draw, name: str, width: int) -> Named:
    return {f"{name}_weight": 1 + draw.normal(width) / 20, f"{name}_bias": draw.normal(width) / 20}


def recurrent(draw: Draw, name: str, cell: str, features: int, size: int, directions: int = 1) -> Named:
    gates = {"rnn": 1, "gru": 3, "lstm": 4}[cell] * size
    weights = {
        f"{name}_input_weight": draw.normal(directions, features, gates) / math.sqrt(features),
        f"{name}_hidden_weight": draw.normal(directions, size, gates) / math.sqrt(2 * size),
        f"{name}_bias": draw.normal(directions, gates) / 20,
    }
    return weights | ({f"{name}_candidate_bias": draw.normal(directions, size) / 20} if cell == "gru" else {})


def blocks(draw: Draw, prefix: str, count: int, width: int, attentions: tuple[str, ...] = ("self",)) -> Named:
    """Of a transformer."""
    weights: Named = {}
    for name in (f"{prefix}{index}" for index in range(count)):
        for kind in attentions:
            weights |= merged(
                layer(draw, f"{name}_{kind}_{part}", width, width, gain=0.7)
                for part in ("query", "key", "value", "out")
            )
            weights |= norm(draw, f"{name}_{kind}_norm", width)
            del weights[f"{name}_{kind}_key_bias"]
        weights |= layer(draw, f"{name}_widen", width, 4 * width, gain=1) | norm(draw, f"{name}_norm", width)
        weights |= layer(draw, f"{name}_narrow", 4 * width, width, gain=0.5)
    return weights


def truncated(draw: Draw, weights: Named, bias: float) -> Named:
    """The same shapes as the MNIST ladder fills them: a normal of deviation 0.1, cut at 0.2, and a constant bias."""
    from scipy import special

    def filled(shape: tuple[int, ...]) -> np.ndarray:
        return np.asarray(0.1 * special.ndtri(draw.rng.uniform(special.ndtr(-2), special.ndtr(2), shape)))

    return {name: np.full(w.shape, bias) if name.endswith("bias") else filled(w.shape) for name, w in weights.items()}
