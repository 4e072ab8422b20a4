"""Matrix factorizations. They use SciPy's LAPACK, since NumPy's computes float32 in float64 and hides its rounding."""

import numpy as np
import scipy

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import require_count, require_not_negative


def svd(a: Array) -> Named:
    """a = u @ diag(s) @ vt, with `s` descending and min(rows, columns) orthonormal columns in `u` and rows in `vt`."""
    u, s, vt = scipy.linalg.svd(a, full_matrices=False)
    return {"u": u, "s": s, "vt": vt}


def pseudoinverse(a: Array, *, rtol: float | None = None) -> Array:
    """The Moore-Penrose inverse. Singular values below `rtol` times the largest count as zero.

    By default those are the ones that rounding alone could have made.
    """
    rtol = max(a.shape) * float(np.finfo(a.dtype).eps) if rtol is None else rtol
    require_not_negative(rtol=rtol)
    u, s, vt = svd(a).values()
    kept = s > rtol * s[0]
    return vt[kept].T / s[kept] @ u[:, kept].T


def eigenpairs(matrix: Array, components: int, *, skip: int = 0, smallest: bool = False) -> tuple[Array, Array]:
    """Eigenvalues of a symmetric matrix from one end of its spectrum, after `skip` of them, and their vectors."""
    size = len(matrix)
    require_count("components", components, size - skip)
    first = skip if smallest else size - skip - components
    values, vectors = scipy.linalg.eigh(matrix, subset_by_index=(first, first + components - 1))
    if len(values) < components:  # LAPACK's bisection finds none of a cluster of equal eigenvalues
        values, vectors = (part[..., first : first + components] for part in scipy.linalg.eigh(matrix, driver="evd"))
    order = slice(None, None, 1 if smallest else -1)
    return values[order], signed(vectors[:, order])


def signed(vectors: Array) -> Array:
    """A column's sign is arbitrary. This makes its largest entry positive."""
    return vectors * np.sign(np.take_along_axis(vectors, np.abs(vectors).argmax(0)[None], 0))
