"""Linear components of a table."""

from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import State
from refbench.adapters.portable._arrays import blockwise, centred, descending_eigenpairs, identity, or_one
from refbench.adapters.trees import Tree


def pca(xp: Any, x: Tensor, *, components: int) -> Tree:
    x = centred(xp, x)[0]
    variances, axes = descending_eigenpairs(xp, xp.gram(x, x) / (x.shape[0] - 1), components)
    return {"axes": axes, "variances": variances, "scores": xp.inner(x, axes)}


def ica(xp: Any, x: Tensor, start: Tensor, *, steps: int) -> Tree:
    x, rows, count = centred(xp, x)[0], x.shape[0], start.shape[0]
    variances, axes = descending_eigenpairs(xp, xp.gram(x, x) / rows, count)
    whitening = axes * (1 - 2 * xp.astype(axes[:, :1] < 0, x.dtype)) / xp.sqrt(variances)[:, None]
    white, unit = xp.inner(whitening, x), identity(xp, count, x)
    # The covariance squared the condition number. What that left in the whitened rows is taken out again.
    polish = 1.5 * unit - xp.inner(white, white) / (2 * rows)
    white, whitening = polish @ white, polish @ whitening

    def orthogonal(w: Tensor) -> Tensor:
        u, _, vt = xp.svd(w)
        return u @ vt

    def step(w: Tensor) -> State:
        squashed = xp.tanh(w @ white)
        slopes = 1 - xp.mean(squashed * squashed, axis=1, keepdims=True)
        return (orthogonal(xp.inner(squashed, white) / rows - slopes * w),)

    (w,) = xp.repeat(steps, step, (orthogonal(start),))
    return {"sources": xp.matrix_transpose(w @ white), "unmixing": w @ whitening}


def nmf(xp: Any, x: Tensor, w: Tensor, h: Tensor, *, steps: int) -> Tree:
    def improved(factor: Tensor, other: Tensor, products: Tensor) -> Tensor:
        """Both factors have a row for each component. A row's new value needs those before it, and those after."""
        gram = xp.inner(other, other)
        sizes, ranks = xp.diagonal(gram)[:, None], xp.indices(gram.shape[0], gram)
        gram, aims = gram / or_one(xp, sizes), xp.where(sizes > 0, products / sizes, factor)
        aims = aims - xp.where(ranks[:, None] < ranks, gram, 0) @ factor
        rows: list[Tensor] = []
        for k in range(gram.shape[0]):
            rows.append(xp.maximum(aims[k] - xp.matmul(gram[k, :k], xp.stack(rows, axis=0)) if k else aims[0], 0))
        return xp.stack(rows, axis=0)

    def step(w: Tensor, h: Tensor) -> State:
        w = improved(w, h, xp.inner(h, x))
        return w, improved(h, w, w @ x)

    w, h = xp.repeat(steps, step, (xp.matrix_transpose(w), h))
    w = xp.matrix_transpose(w)
    (misses,) = blockwise(xp, lambda x, w: (xp.sum((x - w @ h) ** 2, axis=1),), (x, w), 4 * x.shape[1])
    return {"w": w, "h": h, "error": xp.sqrt(xp.sum(misses))}


def topic_model(xp: Any, x: Tensor, topics: Tensor, *, steps: int, inner_steps: int) -> Tree:
    prior = 1 / topics.shape[0]

    def typical(dirichlet: Tensor) -> Tensor:
        return xp.exp(xp.digamma(dirichlet) - xp.digamma(xp.sum(dirichlet, axis=1, keepdims=True)))

    def excess(shares: Tensor, words: Tensor) -> Tensor:
        return x / xp.maximum(shares @ words, 1e-30)

    def mixtures(words: Tensor) -> Tensor:
        def update(mixtures: Tensor) -> State:
            shares = typical(mixtures)
            return (prior + shares * xp.inner(excess(shares, words), words),)

        return xp.repeat(inner_steps, update, (xp.zeros((x.shape[0], topics.shape[0]), x) + 1,))[0]

    def step(topics: Tensor) -> State:
        words = typical(topics)
        shares = typical(mixtures(words))
        return (prior + words * xp.gram(shares, excess(shares, words)),)

    (fitted,) = xp.repeat(steps, step, (topics,))
    final = mixtures(typical(fitted))
    return {"topics": fitted, "mixtures": final / xp.sum(final, axis=1, keepdims=True)}
