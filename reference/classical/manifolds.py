"""Embeddings that are eigenvectors of a matrix over all pairs of rows. Each is (rows, components)."""

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.clustering import connected
from refbench.reference.classical.decompositions import eigenpairs
from refbench.reference.classical.neighbours import pairwise_distances, squared_distances
from refbench.reference.classical.svm import kernel_matrix
from refbench.reference.classical.tables import require_count, require_not_negative, require_positive


def kernel_pca(x: Array, *, components: int = 2, gamma: float = 0.1) -> Array:
    """The leading eigenvectors of the doubly centred kernel exp(-gamma·|a - b|²), times their eigenvalues' roots."""
    return _coordinates(centred_kernel(x, gamma), components)


def isomap(x: Array, *, components: int = 2, neighbours: int = 10) -> Array:
    """The coordinates whose distances best match the shortest paths between rows, through each one's `neighbours`."""
    return _coordinates(geodesic_products(x, neighbours), components)


def lle(x: Array, *, components: int = 2, neighbours: int = 10, regularization: float = 0.001) -> Array:
    """Locally linear embedding: the orthonormal columns that the weights which rebuild each row from its `neighbours`
    rebuild best, the constant aside. Each local Gram matrix gets `regularization` times its trace on the diagonal.
    """
    require_positive(regularization=regularization)
    near = _neighbours(x, neighbours)
    spokes = x[near] - x[:, None]
    grams = spokes @ spokes.mT
    traces = np.linalg.trace(grams)[:, None, None]
    grams += regularization * np.where(traces > 0, traces, 1) * np.eye(neighbours, dtype=x.dtype)
    weights = np.linalg.solve(grams, np.ones(neighbours, x.dtype))
    misses = np.eye(len(x), dtype=x.dtype)
    np.put_along_axis(misses, near, -weights / weights.sum(1, keepdims=True), 1)
    return eigenpairs(misses.T @ misses, components, skip=1, smallest=True)[1]


def laplacian_eigenmaps(x: Array, *, components: int = 2, neighbours: int = 10) -> Array:
    """The solutions of A·v = λ·D·v with the largest λ after the constant one, scaled so that v·D·v = 1.

    A links each row to its `neighbours` with weight ½, or 1 if they are mutual, and D holds its row sums.
    """
    matrix, roots = normalized(neighbour_graph(x, neighbours))
    return eigenpairs(matrix, components, skip=1)[1] / roots[:, None]


def diffusion_map(x: Array, *, components: int = 2, gamma: float = 0.1, alpha: float = 1.0, time: int = 1) -> Named:
    """The leading `eigenvalues` below 1 of a random walk on the rows, and as `embedding` its right eigenvectors, of
    unit variance under the walk's stationary distribution, times eigenvalue^time.

    The walk's weights are exp(-gamma·|a - b|²), divided by the densities at both ends to the power `alpha`.
    """
    require_count("time", time, least=0)
    matrix, roots = normalized(diffusion_weights(x, gamma, alpha))
    values, vectors = eigenpairs(matrix, components, skip=1)
    if 1 - values[0] < 16 * np.finfo(np.float64).eps:
        raise ValueError(f"x falls into pieces that the walk never leaves at gamma={gamma:g}: lower gamma, or scale x")
    return {"eigenvalues": values, "embedding": vectors * (np.linalg.norm(roots) / roots[:, None]) * values**time}


def centred_kernel(x: Array, gamma: float) -> Array:
    return _doubly_centred(kernel_matrix(x, x, "rbf", gamma))


def geodesic_products(x: Array, neighbours: int) -> Array:
    """The inner products that points would have if the shortest paths were their distances."""
    paths = np.where(neighbour_graph(x, neighbours) > 0, pairwise_distances(x, x), np.inf)
    np.fill_diagonal(paths, 0)
    for via in range(len(x)):  # Floyd and Warshall
        np.minimum(paths, paths[:, via, None] + paths[via], out=paths)
    return _doubly_centred(paths**2 / -2)


def neighbour_graph(x: Array, neighbours: int) -> Array:
    links = np.zeros((len(x), len(x)), x.dtype)
    np.put_along_axis(links, _neighbours(x, neighbours), 0.5, 1)
    return links + links.T


def diffusion_weights(x: Array, gamma: float, alpha: float) -> Array:
    require_not_negative(alpha=alpha)
    kernel = kernel_matrix(x, x, "rbf", gamma)
    densities = kernel.sum(1) ** alpha
    return kernel / densities / densities[:, None]


def normalized(weights: Array) -> tuple[Array, Array]:
    """The symmetric matrix that has the eigenvalues of the random walk on `weights`, and the roots of the degrees."""
    roots = np.sqrt(weights.sum(1))
    return weights / roots / roots[:, None], roots


def _neighbours(x: Array, count: int) -> Array:
    """Each row's nearest other rows."""
    require_count("neighbours", count, len(x) - 1)
    distances = squared_distances(x, x)
    np.fill_diagonal(distances, np.inf)
    near = np.argpartition(distances, count - 1, axis=1)[:, :count]
    if connected(len(x), np.repeat(np.arange(len(x)), count), near.ravel()).any():
        raise ValueError(f"x falls into separate pieces with {count} neighbours: raise neighbours")
    return near


def _doubly_centred(matrix: Array) -> Array:
    means = matrix.mean(1)
    return matrix - means - means[:, None] + means.mean()


def _coordinates(products: Array, components: int) -> Array:
    values, vectors = eigenpairs(products, components)
    return vectors * np.sqrt(np.maximum(values, 0))
