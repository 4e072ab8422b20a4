"""Capsules, after Sabour, Frosst and Hinton."""

from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.layers import conv
from refbench.reference.models.network import Network


def capsule_network(ops: Any, weights: Named, x: Array, *, rounds: int = 3) -> Array:
    """Two convolutions make primary capsules, which vote for each class's capsule. Returns the length of each.

    votes_weight is (primary capsules, their size, classes, the size of a class's capsule).
    """
    capsules, size, classes, width = weights["votes_weight"].shape
    x = conv(ops, weights, "conv1", ops.relu(conv(ops, weights, "conv0", x, padding="valid")), 2, "valid")
    primary = ops.permute(_squash(ops, ops.reshape(x, (-1, capsules, size))), (1, 0, 2))
    votes = ops.matmul(primary, ops.reshape(weights["votes_weight"], (capsules, size, -1)))
    outputs = route(ops, ops.reshape(votes, (capsules, -1, classes, width)), rounds)
    return ops.sum(outputs * outputs, axis=2) ** 0.5


def route(ops: Any, votes: Array, rounds: int) -> Array:
    """Routing by agreement: each capsule shifts its weight to the classes whose outputs agree with its vote.

    From votes (capsules, batch, classes, size) to outputs (batch, classes, size).
    """
    outputs, agreement = _squash(ops, ops.sum(votes, axis=0) / votes.shape[2]), 0
    for _ in range(rounds - 1):
        agreement = ops.sum(votes * outputs, axis=3) + agreement
        outputs = _squash(ops, ops.sum(ops.softmax(agreement)[..., None] * votes, axis=0))
    return outputs


def _squash(ops: Any, vectors: Array) -> Array:
    """The same directions, with the length |v|²/(1 + |v|²)."""
    squares = ops.sum(vectors * vectors, axis=2, keepdims=True)
    return vectors * ((squares + 1e-12) ** 0.5 / (squares + 1))


def _margin_loss(ops: Any, weights: Named, x: Array, labels: Array, *, rounds: int = 3) -> Array:
    """The loss is max(0, 0.9 - length)² for the right class, plus max(0, length - 0.1)²/2 for each other."""
    lengths = capsule_network(ops, weights, x, rounds=rounds)
    right = ops.one_hot(labels, lengths.shape[1], lengths.dtype)
    losses = ops.relu(0.9 - lengths) ** 2 * right + ops.relu(lengths - 0.1) ** 2 * ((1 - right) / 2)
    return ops.mean(ops.sum(losses, axis=1))


CAPSULE_NETWORK = Network(capsule_network, _margin_loss)
