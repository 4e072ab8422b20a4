"""Feed-forward classifiers."""

from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.layers import affine, conv, flatten, numbered
from refbench.reference.models.network import Network, classifier


def mlp(ops: Any, weights: Named, x: Array, *, activation: str = "relu") -> Array:
    """Dense layers with `activation` between them: (batch, features) to logits (batch, classes)."""
    if "dense0_weight" not in weights:
        raise ValueError("weights must hold dense0_weight, dense0_bias, dense1_weight and so on")
    for index, name in enumerate(numbered(weights, "dense")):
        x = affine(ops, weights, name, getattr(ops, activation)(x) if index else x)
    return x


def _mlp_loss(
    ops: Any, weights: Named, x: Array, labels: Array, *, activation: str = "relu", regression: bool = False
) -> Array:
    """The loss is the cross-entropy, or for `regression` the mean squared error."""
    y = mlp(ops, weights, x, activation=activation)
    if regression and tuple(y.shape) != tuple(labels.shape):
        raise ValueError(f"labels have shape {labels.shape} in each step, but the outputs have {y.shape}")
    return ops.mean((y - labels) ** 2) if regression else ops.cross_entropy(y, labels)


def cnn(
    ops: Any, weights: Named, x: Array, *, strides: tuple[int, ...] = (1, 2, 2), keep: float = 0.75, noise: Array = None
) -> Array:
    """Padded convolutions with ReLU, then an MLP: (batch, height, width, channels) to logits (batch, classes).

    `noise` is a dropout mask of the last hidden layer, which keeps the share `keep`.
    """
    for layer, stride in enumerate(strides):
        x = ops.relu(conv(ops, weights, f"conv{layer}", x, stride))
    x, (*hidden, last) = flatten(ops, x), numbered(weights, "dense")
    for name in hidden:
        x = ops.relu(affine(ops, weights, name, x))
    return affine(ops, weights, last, x if noise is None else x * (ops.astype(noise, x.dtype) / keep))


def lenet(ops: Any, weights: Named, x: Array) -> Array:
    """LeNet-5: two convolutions, each with tanh and average pooling, then an MLP with tanh. Only the first pads."""
    for name, padding in ("conv0", "same"), ("conv1", "valid"):
        x = ops.avg_pool(ops.tanh(conv(ops, weights, name, x, padding=padding)))
    return mlp(ops, weights, flatten(ops, x), activation="tanh")


def vgg(ops: Any, weights: Named, x: Array, *, stride: int = 1, pool: int = 2) -> Array:
    """Stages of padded convolutions with ReLU, each ending in a max pool of size `pool` and stride 2, then an MLP.

    `stride` is the first convolution's. VGG has 1 and a pool of 2. AlexNet has 4, and pools of 3 that overlap.
    """
    for stage in numbered(weights, "stage"):
        for name in numbered(weights, f"{stage}_conv"):
            x, stride = ops.relu(conv(ops, weights, name, x, stride)), 1
        x = ops.max_pool(x, size=pool)
    return mlp(ops, weights, flatten(ops, x))


def inception(ops: Any, weights: Named, x: Array) -> Array:
    """GoogLeNet's layout: a strided convolution, modules with a max pool between, a global mean and a head."""
    x = ops.relu(conv(ops, weights, "stem", x, 2))
    for index, name in enumerate(numbered(weights, "module")):
        x = inception_module(ops, weights, name, ops.max_pool(x) if index else x)
    return affine(ops, weights, "head", ops.mean(x, axis=(1, 2)))


def inception_module(ops: Any, weights: Named, name: str, x: Array) -> Array:
    """Side by side: 1 by 1, 3 by 3 and 5 by 5 convolutions, the wider ones on fewer channels, and a pooled one."""

    def layer(part: str, x: Array) -> Array:
        return ops.relu(conv(ops, weights, f"{name}_{part}", x))

    pooled = ops.max_pool(x, size=3, stride=1, padding="same")
    branches = (
        layer("one", x),
        layer("three", layer("reduce3", x)),
        layer("five", layer("reduce5", x)),
        layer("pool", pooled),
    )
    return ops.concat(branches, axis=3)


MLP, CNN, LENET, VGG, INCEPTION = Network(mlp, _mlp_loss), *map(classifier, (cnn, lenet, vgg, inception))
