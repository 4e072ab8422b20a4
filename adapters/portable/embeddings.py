"""Embeddings by eigenvectors."""

import math
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Scanned
from refbench.adapters.portable import _distances, _spectra
from refbench.adapters.portable._arrays import identity, or_one, solve_positive
from refbench.adapters.trees import Tree


def kernel_pca(xp: Any, x: Tensor, *, components: int, gamma: float) -> Tensor:
    return _scaled_axes(xp, _distances.gaussian_kernel(xp, x, x, gamma), components)


def isomap(xp: Any, x: Tensor, *, components: int, neighbours: int) -> Tensor:
    near, rows = _others(xp, x, neighbours), xp.indices(x.shape[0], x)
    edges = _matrix(xp, near, xp.sqrt(xp.sum((xp.take_rows(x, near) - x[:, None]) ** 2, axis=2)))
    edges, linked = (
        xp.maximum(m, xp.matrix_transpose(m)) for m in (edges, _matrix(xp, near, xp.ones_like(edges[:, :neighbours])))
    )

    def through(paths: Tensor, reach: Tensor, following: Tensor) -> Scanned:
        """The row to go through is taken a step ahead, so that a compiler can update the paths in place."""
        paths = xp.minimum(paths, reach[:, None] + reach)
        return (paths, xp.take_rows(paths, following)), ()

    paths = xp.where((linked > 0) | (rows[:, None] == rows), edges, math.inf)
    (paths, _), _ = xp.scan(through, (paths, paths[-1]), (rows,))
    return _scaled_axes(xp, -0.5 * paths * paths, components)


def lle(xp: Any, x: Tensor, *, components: int, neighbours: int, regularization: float) -> Tensor:
    near = _others(xp, x, neighbours)
    spokes = xp.take_rows(x, near) - x[:, None]
    grams = xp.inner(spokes, spokes)
    grams = grams / or_one(xp, xp.sum(xp.diagonal(grams), axis=1))[:, None, None]
    weights = solve_positive(xp, grams + regularization * identity(xp, neighbours, x), xp.ones_like(grams[:, :, :1]))[
        :, :, 0
    ]
    misses = identity(xp, x.shape[0], x) - _matrix(xp, near, weights / xp.sum(weights, axis=1, keepdims=True))
    return _spectra.smallest(xp, xp.gram(misses, misses), xp.ones_like(x[:, 0]), components)[1]


def laplacian_eigenmaps(xp: Any, x: Tensor, *, components: int, neighbours: int) -> Tensor:
    near = _others(xp, x, neighbours)
    links = _matrix(xp, near, xp.astype(xp.ones_like(near), x.dtype) / 2)
    return _slowest_modes(xp, links + xp.matrix_transpose(links), components)[1]


def diffusion_map(xp: Any, x: Tensor, *, components: int, gamma: float, alpha: float, time: int) -> Tree:
    kernel = _distances.gaussian_kernel(xp, x, x, gamma)
    thinning = xp.sum(kernel, axis=1) ** -alpha
    weights = kernel * (thinning * thinning[:, None])
    values, modes = _slowest_modes(xp, weights, components)
    return {"eigenvalues": values, "embedding": modes * xp.sqrt(xp.sum(xp.sum(weights, axis=1))) * values**time}


def _slowest_modes(xp: Any, weights: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The eigenvalues and right eigenvectors of the random walk on a graph, after its constant one."""
    roots = xp.sqrt(xp.sum(weights, axis=1))
    walk = weights / (roots * roots[:, None])
    vectors = _spectra.smallest(xp, identity(xp, walk.shape[0], walk) - walk, roots, count)[1]
    return xp.sum(vectors * (walk @ vectors), axis=0) / xp.sum(vectors * vectors, axis=0), vectors / roots[:, None]


def _scaled_axes(xp: Any, products: Tensor, count: int) -> Tensor:
    products = products - xp.mean(products, axis=1, keepdims=True)
    values, vectors = _spectra.largest(xp, products - xp.mean(products, axis=0), count)
    return vectors * xp.sqrt(xp.maximum(values, 0))


def _others(xp: Any, x: Tensor, count: int) -> Tensor:
    """Each row's nearest rows but itself, whose place goes to the last of them."""
    near = _distances.nearest(xp, x, x, count + 1)
    return xp.where(near[:, :-1] == xp.indices(x.shape[0], x)[:, None], near[:, -1:], near[:, :-1])


def _matrix(xp: Any, columns: Tensor, values: Tensor) -> Tensor:
    """The square matrix that has these values in these columns of each row."""
    size = columns.shape[0]
    cells = xp.reshape(columns + size * xp.indices(size, columns)[:, None], (-1,))
    return xp.reshape(xp.segment_sum(xp.reshape(values, (-1,)), cells, size * size), (size, size))
