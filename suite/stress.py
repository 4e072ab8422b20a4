"""The kinds of hard input. They are written once, and every task gets each kind that applies to it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree, tree_map
from refbench.reference.arrays import Array
from refbench.suite.cases import Builder, Case, Draw, Tier
from refbench.suite.judging import latitude
from refbench.suite.judging.problem import Judging
from refbench.suite.running.layouts import LAYOUTS


def spread(draw: Draw) -> float:
    """A ratio whose square swamps the precision though it leaves half the digits itself: 2,900 in float32."""
    return float(draw.precision.eps**-0.5)


def _factor(draw: Draw) -> float:
    """10,000, or in float16 the number whose square just overflows."""
    return min(1e4, float(draw.precision.largest**0.5))


def _scales(draw: Draw, count: int) -> Array:
    """Factors up to eight orders of magnitude apart, in an order that depends only on their number."""
    largest = min(spread(draw), 1e4)
    return np.random.default_rng(count).permutation(np.geomspace(1 / largest, largest, count))


def _large(x: Array, draw: Draw, factor: float | None = None) -> Array:
    """The first row stays as it is. Were all saturated, a gradient would hold nothing above an output's rounding."""
    return np.concatenate([x[:1], x[1:] * (factor or _factor(draw))])


def _zeros(x: Array, draw: Draw) -> Array:
    """Half the values and the whole second row, as after a ReLU and in padding."""
    kept = draw.rng.random(x.shape) < 0.5
    kept[1:2] = False
    return np.where(kept, x, 0)


def _planted(*values: float) -> Callable[[Array, Draw], Array]:
    """Each value at a few places of one row. The other rows show whether it spreads."""

    def plant(x: Array, draw: Draw) -> Array:
        rows = x.reshape(len(x) if x.ndim > 1 else 1, -1).copy()
        for row, value in zip(rows, values, strict=False):
            row[draw.rng.choice(row.size, min(5, row.size // 8 + 1), replace=False)] = value
        return rows.reshape(x.shape)

    return plant


@dataclass(frozen=True)
class Kind:
    transform: Callable[[Array, Draw], Array]
    tier: Tier = "stress"
    judging: Judging | None = None


KINDS = {
    "offset": Kind(lambda x, draw: x + spread(draw)),
    "negative_offset": Kind(lambda x, draw: x - spread(draw)),
    "narrow_offset": Kind(lambda x, draw: x / 8 + spread(draw)),
    "tiny": Kind(lambda x, draw: x * max(1e-6, 1e4 * draw.precision.tiny)),
    "large": Kind(_large),
    "row_scales": Kind(lambda x, draw: (x.T * _scales(draw, len(x))).T),
    "feature_scales": Kind(lambda x, draw: x * _scales(draw, x.shape[-1])),
    "zeros": Kind(_zeros),
    "nan": Kind(_planted(np.nan), "extreme", latitude.outputs_only),
    "infinities": Kind(_planted(np.inf, -np.inf), "extreme", latitude.with_infinities),
    # Squares overflow in every dtype but float64, which has no wider truth to be held against.
    "huge": Kind(
        lambda x, draw: _large(x, draw, min(1e30, draw.precision.largest / 64)), "extreme", latitude.outputs_only
    ),
}
EXTREMES = "nan infinities huge"
_AT_EVERY_SIZE = ("offset", "nan")
"""Long sums lose digits on data of one sign, and vectorized maxima lose NaN."""


def stressed(base: Case, data: str, *, without: str = "", only: str = "", **sizes: tuple[Any, ...]) -> Iterator[Case]:
    """An ordinary case, then its stress and extreme cases.

    Each kind of value is applied to the inputs named in `data`, and each memory layout to all inputs, unless `without`
    or `only` narrows them. These keep the shapes, since a new shape costs a compilation. Each of `sizes` is a keyword
    of the case's builder, with values on both sides of the points where kernels switch.
    """
    every = [*KINDS, *(layout for layout in LAYOUTS if layout != base.layout)]
    if not {*without.split(), *only.split()} <= set(every):
        raise ValueError(f"{without or only!r} names a kind of stress that does not exist")
    usual = [name for name in every if name != "narrow_offset"]  # it matters only in long sums, so it is asked for
    chosen = [name for name in only.split() or usual if name.removeprefix("negative_") not in without.split()]
    yield base
    hard = replace(base, tier="stress", items=None)
    for name in chosen:
        derive = partial(_of_kind, name=name, data=data.split())
        yield replace(derive(hard), derive=derive)
    for keyword, values in sizes.items():
        for value in values:
            label = "x".join(map(str, np.atleast_1d(value)))
            sized = replace(hard, name=f"{base.name}-{keyword}{label}", build=partial(base.build, **{keyword: value}))
            yield sized
            yield from (_of_kind(sized, name, data.split()) for name in _AT_EVERY_SIZE if name in chosen)


def _of_kind(case: Case, name: str, data: list[str]) -> Case:
    if name in LAYOUTS:
        return replace(case, name=f"{case.name}-{name}", tier="stress", layout=name)
    kind = KINDS[name]
    judging = latitude.at_kinks(data[0]) if name == "zeros" else kind.judging or case.judging
    build = partial(_transformed, case.build, data[:1] if kind.tier == "extreme" or name == "zeros" else data, kind)
    return replace(
        case, name=f"{case.name}-{name}", build=build, tier=kind.tier, judging=judging, near_overflow=name == "huge"
    )


def _transformed(build: Builder, names: list[str], kind: Kind, draw: Draw) -> Tree:
    inputs = build(draw)
    return inputs | {
        name: tree_map(lambda x: kind.transform(x, draw), inputs[name]) for name in names if name in inputs
    }
