"""Components and embeddings."""

from typing import Any

import numpy as np
from sklearn import (
    decomposition,
    manifold,
)

from refbench.adapters.backend import Tensor
from refbench.adapters.trees import Tree


class _GivenStart(np.random.RandomState):
    """LatentDirichletAllocation takes no start, but draws one from this: first the topics, and then the mixtures."""

    def __init__(self, topics: Tensor) -> None:
        super().__init__(0)
        self._starts = [topics]

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return self._starts.pop().copy() if self._starts else np.ones(size)


def pca(x: Tensor, *, components: int, estimator: Any = decomposition.PCA) -> Tree:
    model = estimator(n_components=components, random_state=0)
    scores = model.fit_transform(x)
    return {"axes": model.components_, "variances": model.explained_variance_, "scores": scores}


def ica(x: Tensor, start: Tensor, *, steps: int, estimator: Any = decomposition.FastICA) -> Tree:
    model = estimator(n_components=len(start), w_init=start, max_iter=steps, tol=0)
    return {"sources": model.fit_transform(x), "unmixing": model.components_}


def nmf(x: Tensor, w: Tensor, h: Tensor, *, steps: int, estimator: Any = decomposition.NMF) -> Tree:
    model = estimator(n_components=len(h), init="custom", max_iter=steps, tol=0)
    return {
        "w": model.fit_transform(x, W=w.copy(), H=h.copy()),
        "h": model.components_,
        "error": model.reconstruction_err_,
    }


def topic_model(x: Tensor, topics: Tensor, *, steps: int, inner_steps: int) -> Tree:
    model = decomposition.LatentDirichletAllocation(
        len(topics),
        max_iter=steps,
        max_doc_update_iter=inner_steps,
        mean_change_tol=0,
        random_state=_GivenStart(topics),
    )
    return {"mixtures": model.fit_transform(x), "topics": model.components_}


def kernel_pca(x: Tensor, *, components: int, gamma: float, estimator: Any = decomposition.KernelPCA) -> Tensor:
    return estimator(n_components=components, kernel="rbf", gamma=gamma, random_state=0).fit_transform(x)


def isomap(x: Tensor, *, components: int, neighbours: int, estimator: Any = manifold.Isomap) -> Tensor:
    return estimator(n_neighbors=neighbours, n_components=components).fit_transform(x)


def lle(
    x: Tensor,
    *,
    components: int,
    neighbours: int,
    regularization: float,
    estimator: Any = manifold.LocallyLinearEmbedding,
) -> Tensor:
    return estimator(n_neighbors=neighbours, n_components=components, reg=regularization, random_state=0).fit_transform(
        x
    )


def laplacian_eigenmaps(
    x: Tensor, *, components: int, neighbours: int, estimator: Any = manifold.SpectralEmbedding
) -> Tensor:
    """It counts each row among its own neighbours."""
    return estimator(n_components=components, n_neighbors=neighbours + 1, random_state=0).fit_transform(x)
