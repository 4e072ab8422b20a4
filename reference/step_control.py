"""What surrounds an optimizer: clipping its gradients, and scheduling its learning rate."""

import numpy as np

from refbench.reference.arrays import Array, Named


def clip_gradients(gradients: Named, *, by: str = "global_norm", limit: float = 1.0, eps: float = 0.0) -> Named:
    """Bring named gradients within `limit`: each `value`, each array's `norm`, or the `global_norm` of them all.

    A norm is brought down by the factor min(1, limit / (norm + eps)).
    """
    if by == "value":
        return {name: np.clip(gradient, -limit, limit) for name, gradient in gradients.items()}
    squares = {name: np.square(gradient).sum() for name, gradient in gradients.items()}
    squares = {"norm": squares, "global_norm": dict.fromkeys(squares, sum(squares.values()))}[by]
    return {name: g * (limit / np.maximum(np.sqrt(squares[name]) + eps, limit)) for name, g in gradients.items()}


def lr_schedule(
    steps: Array,
    *,
    kind: str = "cosine",
    learning_rate: float = 0.1,
    period: int = 100,
    factor: float = 0.5,
    warm_up: int = 0,
) -> Array:
    """The learning rate at each of `steps`, which count from 0.

    `exponential` multiplies it smoothly by `factor` in each `period`, and `step` all at once after each. `cosine` rises
    in a line from zero over `warm_up` steps, then follows half a cosine down to factor · learning_rate over the period.
    """
    if kind != "cosine":
        return learning_rate * factor ** {"exponential": steps / period, "step": steps // period}[kind]
    progress = np.clip((steps - warm_up) / period, 0, 1)
    falling = factor + (1 - factor) * (1 + np.cos(np.pi * progress)) / 2
    return learning_rate * np.where(steps < warm_up, steps / max(warm_up, 1), falling)
