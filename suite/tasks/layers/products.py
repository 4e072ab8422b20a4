"""Matrix products, and the lookup that stands in for one."""

from functools import partial

from refbench.adapters.trees import Tree
from refbench.reference import products, shapes
from refbench.suite.cases import Case, Draw
from refbench.suite.precision import PRODUCT_DTYPES
from refbench.suite.stress import stressed
from refbench.suite.task import Task


def _dense(draw: Draw, rows: int = 37, width: int = 67, out: int = 19, leading: tuple[int, ...] = ()) -> Tree:
    return {"x": draw.normal(*leading, rows, width), "weight": draw.weight(width, out), "bias": draw.normal(out)}


dense = Task(
    products.dense,
    (
        *stressed(Case("matrix", _dense), "x", rows=(1, 8209), width=(4099,)),
        Case("sequences", partial(_dense, leading=(3,))),
        Case("batch", partial(_dense, rows=256, width=512, out=512), items=256),
    ),
    wrt=("x", "weight", "bias"),
    headline=True,
    dtypes=PRODUCT_DTYPES,
    terms=lambda inputs, _: len(inputs["weight"]),
)


def _factors(
    draw: Draw, a: tuple[int, ...] = (37, 67), b: tuple[int, ...] = (67, 19), inner: int | None = None
) -> Tree:
    a, b = (a, b) if inner is None else ((5, inner), (inner, 3))
    return {"a": draw.normal(*a), "b": draw.normal(*b) / max(b) ** 0.5}


matmul = Task(
    products.matmul,
    (
        *stressed(Case("matrices", _factors), "a", inner=(1, 20011)),
        Case("awkward_tiles", partial(_factors, a=(131, 67), b=(67, 139)), tier="stress"),
        Case("batched", partial(_factors, a=(3, 5, 7, 11), b=(3, 5, 11, 9))),
        Case("broadcast", partial(_factors, a=(3, 1, 7, 11), b=(5, 11, 9))),
        Case("transpose_a", partial(_factors, a=(3, 11, 7), b=(3, 11, 9)), {"transpose_a": True}),
        Case("transpose_b", partial(_factors, a=(3, 7, 11), b=(9, 11)), {"transpose_b": True}),
        Case("batch", partial(_factors, a=(8, 128, 256), b=(8, 256, 128)), items=8),
    ),
    wrt=("a", "b"),
    dtypes=PRODUCT_DTYPES,
    terms=lambda inputs, options: inputs["a"].shape[-2 if options.get("transpose_a") else -1],
)


def _lookups(draw: Draw, ids: tuple[int, ...] = (5, 7), table: tuple[int, int] = (23, 19)) -> Tree:
    """Ids repeat, and the last row is never looked up."""
    return {"weight": draw.normal(*table), "ids": draw.integers(table[0] - 1, *ids)}


embedding = Task(
    shapes.embedding,
    (
        *stressed(Case("repeated_ids", _lookups), "weight", only="row_scales nan strided transposed"),
        Case("two_ids_20011_times", partial(_lookups, ids=(20011,), table=(3, 5)), tier="stress"),
        Case("batch", partial(_lookups, ids=(32, 64), table=(2000, 128)), items=32 * 64),
    ),
    wrt=("weight",),
    integers=("ids",),
)
