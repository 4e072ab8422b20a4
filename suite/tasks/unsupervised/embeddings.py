"""Embeddings of a curved surface."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter
from typing import Any

from refbench.reference.classical import manifolds
from refbench.suite.cases import Case
from refbench.suite.invariants.spectra import eigenvectors_of, subspace
from refbench.suite.tables.drawn import sheet
from refbench.suite.tables.real import FEW_DIGITS
from refbench.suite.tables.records import embedded, large, on_tables
from refbench.suite.tables.stress import tabular

_on_digits = partial(embedded, FEW_DIGITS, FEW_DIGITS.jittered)
_output = itemgetter("output")


def _kernel_cases(**more: Any) -> Iterator[Case]:
    """Tiny or unscaled features would make the Gaussian kernel all ones, or the identity."""
    yield from tabular(Case("sheet", sheet), without="tiny feature_scales", **more)


def _graph_cases(rows: int, width: int = 7, **options: Any) -> Iterator[Case]:
    """Duplicate rows would tie as neighbours. Beyond 200 rows scikit-learn picks an iterative solver."""
    yield from tabular(
        Case("sheet", partial(sheet, width=width)),
        without="feature_scales duplicate_rows",
        exact_offset=True,
        rows=(211,),
    )
    yield large(sheet, rows, **options)


kernel_pca = on_tables(
    manifolds.kernel_pca,
    (*_kernel_cases(plus="two_places", rows=(211,)), large(sheet, 2000)),
    _on_digits(_output, components=5, gamma=0.05),
    invariants=eigenvectors_of(lambda given: (manifolds.centred_kernel(given.x, given.gamma), 1)),
)
isomap = on_tables(
    manifolds.isomap,
    _graph_cases(1000),
    _on_digits(_output, components=5, neighbours=15),
    invariants=eigenvectors_of(lambda given: (manifolds.geodesic_products(given.x, given.neighbours), 1)),
    decides=True,
)
lle = on_tables(
    manifolds.lle,
    # With fewer features than neighbours, rows are rebuilt so well that float32 cannot tell the eigenvalues apart.
    _graph_cases(500, width=40),
    _on_digits(_output, components=3, neighbours=20, regularization=0.1),
    invariants=subspace,
    decides=True,
)
laplacian_eigenmaps = on_tables(
    manifolds.laplacian_eigenmaps,
    _graph_cases(2000),
    _on_digits(_output, components=5, neighbours=15),
    invariants=eigenvectors_of(
        lambda given: manifolds.normalized(manifolds.neighbour_graph(given.x, given.neighbours))
    ),
    decides=True,
)
diffusion_map = on_tables(
    manifolds.diffusion_map,
    (*_kernel_cases(), large(sheet, 2000)),
    _on_digits(itemgetter("embedding"), components=5, gamma=0.3, alpha=0.5, time=2),
    invariants=eigenvectors_of(
        lambda given: manifolds.normalized(manifolds.diffusion_weights(given.x, given.gamma, given.alpha))
    ),
)
