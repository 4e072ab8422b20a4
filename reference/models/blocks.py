"""The parts of a transformer, on (batch, time, width)."""

from collections.abc import Callable
from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.layers import affine, normalize


def multi_head(
    ops: Any, weights: Named, name: str, x: Array, memory: Array, heads: int, attend: Callable[..., Array]
) -> Array:
    """`attend` takes queries, keys and values (batch, heads, time, features). Keys have no bias: it would cancel."""
    if x.shape[2] % heads:
        raise ValueError(f"a width of {x.shape[2]} does not divide into {heads} heads")

    def split(part: str, x: Array) -> Array:
        return ops.permute(
            ops.reshape(affine(ops, weights, f"{name}_{part}", x), (*x.shape[:2], heads, -1)), (0, 2, 1, 3)
        )

    mixed = attend(split("query", x), split("key", memory), split("value", memory))
    return affine(ops, weights, f"{name}_out", ops.reshape(ops.permute(mixed, (0, 2, 1, 3)), tuple(x.shape)))


def feed_forward(ops: Any, weights: Named, name: str, x: Array, activation: Callable[[Array], Array]) -> Array:
    return affine(ops, weights, f"{name}_narrow", activation(affine(ops, weights, f"{name}_widen", x)))


def norm_first(
    ops: Any, weights: Named, name: str, x: Array, heads: int, attend: Callable[..., Array], activation: Any
) -> Array:
    """A block that normalizes what goes into each branch, as GPT-2 and ViT do."""
    normalized = normalize(ops, weights, f"{name}_self_norm", x)
    x = x + multi_head(ops, weights, f"{name}_self", normalized, normalized, heads, attend)
    return x + feed_forward(ops, weights, name, normalize(ops, weights, f"{name}_norm", x), activation)


def norm_last(
    ops: Any,
    weights: Named,
    name: str,
    x: Array,
    heads: int,
    attend: Callable[..., Array],
    activation: Any,
    cross: Any = None,
) -> Array:
    """A block that normalizes each sum, as the first transformer and BERT do. `cross` is a memory and its `attend`."""
    x = normalize(ops, weights, f"{name}_self_norm", x + multi_head(ops, weights, f"{name}_self", x, x, heads, attend))
    if cross is not None:
        recalled = multi_head(ops, weights, f"{name}_cross", x, cross[0], heads, cross[1])
        x = normalize(ops, weights, f"{name}_cross_norm", x + recalled)
    return normalize(ops, weights, f"{name}_norm", x + feed_forward(ops, weights, name, x, activation))
