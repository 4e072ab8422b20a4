"""Models that make a sample in many small steps. Their input (batch, 1 + steps, features) is the start, and then
each step's standard normal draw.
"""

import math
from itertools import pairwise
from typing import Any

from refbench.reference.arrays import Array, Named
from refbench.reference.models.layers import affine, frozen, layered, numbered
from refbench.reference.models.network import Network


def energy_model(ops: Any, weights: Named, x: Array, *, step: float = 0.1, temperature: float = 0.01) -> Array:
    """Langevin sampling from exp(-energy / temperature), where the energy is an MLP plus |y|²/2.

    From y = x[:, 0], each further x[:, k] makes one move: y - step·∇energy + √(2·step·temperature)·x[:, k].
    """
    fixed, y = frozen(ops, weights), x[:, 0]
    for k in range(1, x.shape[1]):  # unrolled, since torch cannot compile a gradient inside a loop
        slope = ops.gradient(lambda at: ops.sum(_energy(ops, fixed, at)), y)
        y = y - step * slope + math.sqrt(2 * step * temperature) * x[:, k]
    return y


def _contrastive_loss(
    ops: Any, weights: Named, x: Array, *, noise: Array, step: float = 0.1, temperature: float = 0.01
) -> Array:
    """The loss is the data's mean energy, less that of the samples from `noise`, which are held fixed."""
    samples = energy_model(ops, weights, noise, step=step, temperature=temperature)
    return ops.mean(_energy(ops, weights, x)) - ops.mean(_energy(ops, weights, samples))


def _energy(ops: Any, weights: Named, x: Array) -> Array:
    return layered(ops, weights, "energy", x)[:, 0] + ops.sum(x * x, axis=1) / 2


def signal_shares(steps: int) -> list[float]:
    """ᾱ: the share of the variance that is signal, from no noising to the last. It is a cosine's square."""
    return [math.cos(0.49 * math.pi * t / steps) ** 2 for t in range(steps + 1)]


def diffusion(ops: Any, weights: Named, x: Array) -> Array:
    """DDPM's ancestral sampling from y = x[:, 0]. From the last level t down, with β = 1 - ᾱ(t) / ᾱ(t - 1), y becomes
    (y - β·ε / √(1 - ᾱ(t))) / √(1 - β), plus the next draw of x at the variance β·(1 - ᾱ(t - 1)) / (1 - ᾱ(t)).

    ε is the predicted noise. There are as many levels as weights["level_weight"] has rows.
    """
    levels = weights["level_weight"].shape[0]
    if x.shape[1] != 1 + levels:
        raise ValueError(f"x must hold the start and a draw for each of the {levels} levels, not {x.shape[1]} in all")
    shares = signal_shares(levels)[::-1]
    steps = [(now, before, 1 - now / before) for now, before in pairwise(shares)]
    removed = ops.constant([beta / math.sqrt(1 - now) for now, _, beta in steps], x)
    gains = ops.constant([(1 - beta) ** -0.5 for _, _, beta in steps], x)
    spreads = ops.constant([math.sqrt(beta * (1 - before) / (1 - now)) for now, before, beta in steps], x)

    def undo(y: Array, draw: Array, when: Array, signal: Array, spread: Array, *factors: Array) -> Any:
        removed, gain, added = factors
        return ((y - removed * _noise_in(ops, weights, y, when, signal, spread)) * gain + added * draw,), ()

    downwards = levels - 1 - ops.indices(levels, x)
    given = ops.permute(x[:, 1:], (1, 0, 2)), *_told(ops, weights, downwards, x), removed, gains, spreads
    return ops.scan(undo, (x[:, 0],), given)[0][0]


def _noise_loss(ops: Any, weights: Named, x: Array, *, noise: Named) -> Array:
    """The loss is the mean squared error in predicting ε = noise["draw"] from √ᾱ·x + √(1 - ᾱ)·ε.

    noise["level"] counts from 0, so ᾱ is that of t = level + 1.
    """
    when, signal, spread = _told(ops, weights, noise["level"], x)
    noised = signal * x + spread * noise["draw"]
    return ops.mse(_noise_in(ops, weights, noised, when, signal, spread), noise["draw"])


def _noise_in(ops: Any, weights: Named, y: Array, when: Array, signal: Array, spread: Array) -> Array:
    """Residual blocks, told the level, correct the guess that would be right for standard normal data."""
    h = affine(ops, weights, "entry", y)
    for name in numbered(weights, "block"):
        h = h + affine(ops, weights, f"{name}_out", ops.swish(affine(ops, weights, name, h + when)))
    return spread * y + signal * affine(ops, weights, "exit", h)


def _told(ops: Any, weights: Named, level: Array, like: Array) -> tuple[Array, Array, Array]:
    """For each level, its learned code, √ᾱ and √(1 - ᾱ)."""
    shares = signal_shares(weights["level_weight"].shape[0])[1:]
    when = affine(ops, weights, "level", ops.one_hot(level, len(shares), like.dtype))
    signal = ops.constant([math.sqrt(share) for share in shares], like)
    spread = ops.constant([math.sqrt(1 - share) for share in shares], like)
    return when, ops.take_rows(signal, level)[:, None], ops.take_rows(spread, level)[:, None]


def latent_diffusion(ops: Any, weights: Named, x: Array) -> Array:
    """A diffusion model samples an autoencoder's code, and the decoder makes data of it."""
    return layered(ops, weights, "decoder", diffusion(ops, weights, x))


def _latent_loss(ops: Any, weights: Named, x: Array, *, noise: Named) -> Array:
    """The loss is the autoencoder's mean squared error, plus the diffusion's loss on its codes, held fixed. Codes lie
    within ±2, and are decoded with a tenth of noise["draw"] added, which keeps them apart and their neighbours valid.
    """
    code = 2 * ops.tanh(layered(ops, weights, "encoder", x))
    rebuilt = layered(ops, weights, "decoder", code + noise["draw"] / 10)
    return ops.mse(rebuilt, x) + _noise_loss(ops, weights, ops.stop_gradient(code), noise=noise)


ENERGY_MODEL, DIFFUSION = Network(energy_model, _contrastive_loss), Network(diffusion, _noise_loss)
LATENT_DIFFUSION = Network(latent_diffusion, _latent_loss)
