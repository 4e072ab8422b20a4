"""Eigenvectors have no sign, and those of equal eigenvalues no direction. They are judged by their equations."""

from collections.abc import Callable
from types import SimpleNamespace

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import centre, nonzero
from refbench.suite.task import Invariants, View


def factorization(given: SimpleNamespace) -> View:
    def view(factors: Named) -> Tree:
        u, s, vt = factors["u"], factors["s"], factors["vt"]
        product = (u * s @ vt - given.a) / nonzero(np.abs(given.a).max())
        return {"s": s, "residual": {"product": product, "u": _skew(u), "vt": _skew(vt.T)}}

    return view


def principal_axes(given: SimpleNamespace) -> View:
    x = centre(given.x)[0]

    def view(fitted: Named) -> Tree:
        axes, variances = fitted["axes"].T, fitted["variances"]
        scores = x @ axes
        residuals = {
            "equation": (x.T @ scores / (len(x) - 1) - axes * variances) / nonzero(variances[0]),
            "orthogonality": _skew(axes),
            "scores": (fitted["scores"] - scores) / nonzero(np.abs(scores).max()),
        }
        return {"variances": variances, "residual": residuals}

    return view


def eigenvectors_of(problem: Callable[[SimpleNamespace], tuple[Array, Array]]) -> Invariants:
    """`problem` gives a symmetric matrix, and the factor for each row that turns an embedding into its eigenvectors."""

    def invariants(given: SimpleNamespace) -> View:
        matrix, factors = problem(given)

        def view(fitted: Named) -> Tree:
            others = dict(fitted)
            vectors = others.pop("embedding" if "embedding" in fitted else "output") * np.reshape(factors, (-1, 1))
            lengths = np.linalg.norm(vectors, axis=0)
            vectors = vectors / lengths
            images = matrix @ vectors
            values = np.vecdot(vectors.T, images.T)
            residuals = {"equation": (images - vectors * values) / values[0], "orthogonality": _skew(vectors)}
            return others | {"lengths": lengths, "rayleigh_quotients": values, "residual": residuals}

        return view

    return invariants


def subspace(given: SimpleNamespace) -> View:
    """For eigenvalues so near zero that their equations hold for almost anything smooth.

    It is part of the sum of the columns' outer products, each with a weight of its own so that their order counts.
    """

    def view(fitted: Named) -> Tree:
        columns = fitted["output"]
        return {"subspace": columns / np.arange(1, columns.shape[1] + 1) @ columns[:64].T}

    return view


def _skew(columns: Array) -> Array:
    return columns.T @ columns - np.eye(columns.shape[1])
