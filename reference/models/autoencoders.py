"""Networks that rebuild their input from a code."""

import math
from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import require_choice
from refbench.reference.models.layers import affine, conv, layered, numbered
from refbench.reference.models.network import Network


def autoencoder(ops: Any, weights: Named, x: Array) -> Named:
    """The layers encoder0, encoder1, … give the `code`, and then …, decoder1, decoder0 the `output`.

    Between the encoders, and between the decoders, is swish, so one of each is linear. A decoder without a weight is
    tied to its encoder's transpose. On images, the layers are convolutions of stride 2 and their transposes.
    """
    depths = range(len(numbered(weights, "encoder")))
    for depth in depths:
        x = _encode(ops, weights, depth, x)
    code = x
    for depth in depths[::-1]:
        x = _decode(ops, weights, depth, x)
    return {"code": code, "output": x}


def _rebuilding_loss(ops: Any, weights: Named, x: Array, *, noise: Array = None) -> Array:
    """The loss is the mean squared error. For greedy pretraining, a step's `noise` has a flag for each depth, whose
    pair of layers then learns to rebuild its own input, and a last flag for the whole network.
    """
    whole = ops.mse(autoencoder(ops, weights, x)["output"], x)
    if noise is None:
        return whole
    stages = ops.astype(noise, x.dtype)
    loss = whole * stages[-1]
    for depth in range(len(numbered(weights, "encoder"))):
        code = _encode(ops, weights, depth, x)
        loss, x = loss + ops.mse(_decode(ops, weights, depth, code), x) * stages[depth], ops.stop_gradient(code)
    return loss


def _encode(ops: Any, weights: Named, depth: int, x: Array) -> Array:
    name = f"encoder{depth}"
    y = conv(ops, weights, name, x, 2) if len(x.shape) == 4 else affine(ops, weights, name, x)
    return ops.swish(y) if f"encoder{depth + 1}_weight" in weights else y


def _decode(ops: Any, weights: Named, depth: int, x: Array) -> Array:
    weight, bias = weights.get(f"decoder{depth}_weight"), weights[f"decoder{depth}_bias"]
    if len(x.shape) == 4:
        y = ops.conv_transpose2d(
            x, weights[f"encoder{depth}_weight"] if weight is None else weight, bias, stride=2, padding="same"
        )
    else:
        y = ops.dense(x, ops.permute(weights[f"encoder{depth}_weight"], (1, 0)) if weight is None else weight, bias)
    return ops.swish(y) if depth else y


def denoising_autoencoder(ops: Any, weights: Named, x: Array) -> Array:
    """An autoencoder's output."""
    return autoencoder(ops, weights, x)["output"]


def _denoising_loss(
    ops: Any, weights: Named, x: Array, *, noise: Array, corruption: str = "gaussian", level: float = 0.3
) -> Array:
    """The loss is the mean squared error between x and the output for a corrupted x. For `gaussian` that is
    x + level·noise. For `dropout` it is x / (1 - level) where `noise` is True, and else zero.
    """
    require_choice("corruption", corruption, ("gaussian", "dropout"))
    if ("bool" in str(noise.dtype)) != (corruption == "dropout"):
        raise ValueError("noise must hold True and False for dropout, and normal draws for gaussian")
    spoilt = x + level * noise if corruption == "gaussian" else x * ops.astype(noise, x.dtype) / (1 - level)
    return ops.mse(denoising_autoencoder(ops, weights, spoilt), x)


def sparse_autoencoder(ops: Any, weights: Named, x: Array) -> Named:
    """A `code` of sigmoid units, and a linear `output`."""
    code = ops.sigmoid(affine(ops, weights, "encoder0", x))
    return {"code": code, "output": affine(ops, weights, "decoder0", code)}


def _sparse_loss(
    ops: Any, weights: Named, x: Array, *, penalty: str = "kl", strength: float = 0.05, activity: float = 0.1
) -> Array:
    """The loss is the mean squared error, plus `strength` times the units' mean penalty. For a unit whose mean over the
    batch is m, `l1` is m, and `kl` is the divergence of Bernoulli(m) from Bernoulli(activity).
    """
    require_choice("penalty", penalty, ("l1", "kl"))
    y = sparse_autoencoder(ops, weights, x)
    costs = ops.mean(y["code"], axis=0)
    if penalty == "kl":
        costs = 0 - activity * ops.log(costs / activity) - (1 - activity) * ops.log((1 - costs) / (1 - activity))
    return ops.mse(y["output"], x) + strength * ops.mean(costs)


def vae(ops: Any, weights: Named, x: Array, *, encode: bool = False) -> Array:
    """The decoder's mean at the latents x. With `encode`, the mean of the latents for the data x."""
    return _posterior(ops, weights, x)[0] if encode else layered(ops, weights, "decoder", x)


def _evidence_loss(ops: Any, weights: Named, x: Array, *, noise: Array, deviation: float = 0.3) -> Array:
    """The loss is minus the evidence lower bound of an example, for pixels of the given `deviation` and a standard
    normal prior. The latent is drawn as mean + exp(log variance / 2)·noise, so that gradients pass through it.
    """
    mean, log_variance = _posterior(ops, weights, x)
    rebuilt = vae(ops, weights, mean + ops.exp(log_variance / 2) * noise)
    misfit = x.shape[1] * (ops.mse(rebuilt, x) / deviation**2 + math.log(2 * math.pi * deviation**2))
    return (misfit + ops.mean(ops.sum(mean * mean + ops.exp(log_variance) - log_variance - 1, axis=1))) / 2


def _posterior(ops: Any, weights: Named, x: Array) -> tuple[Array, Array]:
    both = layered(ops, weights, "encoder", x)
    return both[:, : both.shape[1] // 2], both[:, both.shape[1] // 2 :]


AUTOENCODER, DENOISING = Network(autoencoder, _rebuilding_loss), Network(denoising_autoencoder, _denoising_loss)
SPARSE, VAE = Network(sparse_autoencoder, _sparse_loss), Network(vae, _evidence_loss)
