"""What is done with a network once it has learnt: adapting, shrinking and explaining it."""

from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.classifiers import cnn, mlp
from refbench.reference.models.layers import numbered
from refbench.reference.models.network import Network, classifier


def transfer_learning(ops: Any, weights: Named, x: Array, *, noise: Array = None) -> Array:
    """Two strided convolutions and an MLP. In a step whose `noise` is False, all but the last layer are frozen."""
    if noise is not None:
        head, thawed = numbered(weights, "dense")[-1], ops.astype(noise, x.dtype)
        weights = {
            name: w if name.startswith(head) else w * thawed + ops.stop_gradient(w) * (1 - thawed)
            for name, w in weights.items()
        }
    return cnn(ops, weights, x, strides=(2, 2))


def pruning(ops: Any, weights: Named, x: Array, *, sparsity: float = 0.8, noise: Array = None) -> Array:
    """An MLP whose matrices lack their smallest values, the share `sparsity`, unless a step's `noise` is False."""
    if not 0 <= sparsity < 1:
        raise ValueError(f"sparsity must be at least 0 and below 1, not {sparsity!r}")

    def pruned(weight: Array) -> Array:
        sizes, total = ops.abs(ops.stop_gradient(weight)), weight.shape[0] * weight.shape[1]
        kept = sizes >= ops.top_k(ops.reshape(sizes, (1, -1)), k=total - round(sparsity * total))["values"][0, -1]
        return weight * ops.astype(kept if noise is None else kept | ~noise, x.dtype)

    return mlp(ops, {name: pruned(w) if name.endswith("weight") else w for name, w in weights.items()}, x)


def attribution(ops: Any, weights: Named, x: Array, *, points: int = 32) -> Named:
    """Explains the class that an MLP with softplus picks. Returns its `logits`, that logit's gradient as `saliency`,
    and as `integrated_gradients` x times the mean gradient at so many `points` between zero and x.
    """
    logits = mlp(ops, weights, x, activation="softplus")
    picked = ops.one_hot(ops.argmax(logits, axis=1), logits.shape[1], x.dtype)

    def slopes(at: Array) -> Array:
        return ops.gradient(lambda at: ops.sum(mlp(ops, weights, at, activation="softplus") * picked), at)

    path = ((ops.astype(ops.indices(points, x), x.dtype) + 0.5) / points)[:, None, None] * x
    return {"logits": logits, "saliency": slopes(x), "integrated_gradients": x * ops.mean(slopes(path), axis=0)}


def _explained_loss(ops: Any, weights: Named, x: Array, labels: Array) -> Array:
    """The loss is the cross-entropy."""
    return ops.cross_entropy(mlp(ops, weights, x, activation="softplus"), labels)


TRANSFER_LEARNING, PRUNING, ATTRIBUTION = (
    classifier(transfer_learning),
    classifier(pruning),
    Network(attribution, _explained_loss),
)
