"""Linear components of a table."""

import numpy as np
import scipy

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.decompositions import signed, svd
from refbench.reference.classical.tables import centre, nonzero, require_count


def pca(x: Array, *, components: int = 2) -> Named:
    """The orthonormal `axes` (components, features) along which x varies most, their unbiased `variances`, and the
    centred rows along them as `scores`.
    """
    require_count("components", components, min(len(x) - 1, x.shape[1]))
    x = centre(x)[0]
    # A tall table has the singular values and right vectors of its triangular factor.
    _, singular, vt = svd(scipy.linalg.qr(x, mode="raw")[1]).values()
    axes = signed(vt[:components].T)
    return {"axes": axes.T, "variances": singular[:components] ** 2 / (len(x) - 1), "scores": x @ axes}


def ica(x: Array, start: Array, *, steps: int = 20) -> Named:
    """FastICA with the contrast log cosh, on all components at once, from a square matrix `start`, made a rotation.

    The rotation acts on the leading principal components, each of unit variance and with its first loading positive.
    Returns the `sources` (rows, components) of unit variance, and the `unmixing` that makes them from the centred rows.
    """
    require_count("steps", steps)
    x, count = centre(x)[0], len(start)
    _, singular, vt = svd(x).values()
    if count > np.sum(singular > singular[0] * np.finfo(x.dtype).eps * x.size**0.5):
        raise ValueError(f"x varies in fewer directions than the {count} that start asks for")
    whitening = (vt * np.where(vt[:, :1] < 0, -1, 1).astype(x.dtype))[:count] / singular[:count, None] * len(x) ** 0.5
    white, rotation = x @ whitening.T, _nearest_rotation(start)
    for _ in range(steps):
        squashed = np.tanh(white @ rotation.T)
        rotation = _nearest_rotation(squashed.T @ white / len(x) - np.mean(1 - squashed**2, 0)[:, None] * rotation)
    return {"sources": white @ rotation.T, "unmixing": rotation @ whitening}


def nmf(x: Array, w: Array, h: Array, *, steps: int = 20) -> Named:
    """x ≈ w @ h with nothing negative. Each step sets every column of `w` in turn, and then every row of `h`, to its
    best value given the rest. Also returns the `error` |x - w @ h|.
    """
    require_count("steps", steps)
    _require_no_negatives(x=x, w=w, h=h)
    for _ in range(steps):
        w = _improve(w.T, h @ h.T, h @ x.T).T
        h = _improve(h, w.T @ w, w.T @ x)
    return {"w": w, "h": h, "error": np.sqrt(np.square(x - w @ h).sum())}


def topic_model(x: Array, topics: Array, *, steps: int = 10, inner_steps: int = 20) -> Named:
    """Latent Dirichlet allocation on word counts (documents, words), by batch variational Bayes from given `topics`.

    Both priors are 1/len(topics). Each step infers every document's mixture by `inner_steps` updates from ones.
    Returns the `topics`' Dirichlet parameters, and each document's share of each topic under those as `mixtures`.
    """
    require_count("steps", steps)
    require_count("inner_steps", inner_steps)
    _require_no_negatives(x=x)
    if not (topics > 0).all():
        raise ValueError("topics must be above zero throughout")
    prior, tiny = 1 / len(topics), np.finfo(x.dtype).tiny

    def infer(words: Array) -> Array:
        mixtures = np.ones((len(x), len(topics)), x.dtype)
        for _ in range(inner_steps):
            shares = _geometric_means(mixtures)
            mixtures = prior + shares * (x / (shares @ words + tiny) @ words.T)
        return mixtures

    for _ in range(steps):
        words = _geometric_means(topics)
        shares = _geometric_means(infer(words))
        topics = prior + words * (shares.T @ (x / (shares @ words + tiny)))
    mixtures = infer(_geometric_means(topics))
    return {"topics": topics, "mixtures": mixtures / mixtures.sum(1, keepdims=True)}


def _geometric_means(dirichlet: Array) -> Array:
    """exp E[log p] for each row's Dirichlet distribution."""
    return np.exp(scipy.special.digamma(dirichlet) - scipy.special.digamma(dirichlet.sum(1, keepdims=True)))


def _nearest_rotation(matrix: Array) -> Array:
    u, _, vt = svd(matrix).values()
    return u @ vt


def _improve(factor: Array, gram: Array, products: Array) -> Array:
    factor = factor.copy()
    for k in range(len(factor)):
        factor[k] = np.maximum(factor[k] + (products[k] - gram[k] @ factor) / nonzero(gram[k, k]), 0)
    return factor


def _require_no_negatives(**arrays: Array) -> None:
    for name, array in arrays.items():
        if (array < 0).any():
            raise ValueError(f"{name} has a negative value")
