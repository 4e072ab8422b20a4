"""Layers and a training step as each framework's users write them, with nothing of refbench's in the call."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

from refbench.suite.judging.problem import Job


def _widths(job: Job) -> list[int]:
    return [len(bias) for name, bias in job.inputs["weights"].items() if name.endswith("bias")]


def torch(job: Job) -> Callable[[], Any]:
    import torch
    from torch import nn

    x = torch.tensor(job.inputs["x"])
    if job.task == "mlp":
        parts = [part for pair in pairwise([x.shape[2], *_widths(job)]) for part in (nn.Linear(*pair), nn.ReLU())]
        model, x, labels = nn.Sequential(*parts[:-1]), x[0], torch.tensor(job.inputs["labels"][0])
        optimizer = torch.optim.Adam(model.parameters())

        def step() -> None:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x), labels).backward()
            optimizer.step()

        return step
    dy, out = torch.tensor(job.cotangents["output"]), job.shapes["output"][-1]
    layer = {
        "dense": lambda: nn.Linear(x.shape[-1], out),
        "conv2d": lambda: nn.Conv2d(x.shape[-1], out, 3, padding="same").to(memory_format=torch.channels_last),
        "layer_norm": lambda: nn.LayerNorm(out),
        "lstm": lambda: nn.LSTM(x.shape[-1], out, batch_first=True),
    }[job.task]()
    if job.task == "conv2d":
        x, dy = x.movedim(3, 1), dy.movedim(3, 1)
    leaves = [x.requires_grad_(), *layer.parameters()]
    return lambda: torch.autograd.grad(layer(x)[0] if job.task == "lstm" else layer(x), leaves, dy)


def tensorflow(job: Job) -> Callable[[], Any]:
    import keras
    import tensorflow as tf
    from keras import layers

    x = tf.constant(job.inputs["x"])
    if job.task == "mlp":
        *hidden, classes = _widths(job)
        model = keras.Sequential([*(layers.Dense(width, "relu") for width in hidden), layers.Dense(classes)])
        x, labels, optimizer = x[0], tf.constant(job.inputs["labels"][0]), keras.optimizers.Adam()
        model(x)

        @tf.function
        def step(x: Any, labels: Any) -> Any:
            with tf.GradientTape() as tape:
                loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)(labels, model(x))
            optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
            return loss

        return lambda: step(x, labels)
    dy, out = tf.constant(job.cotangents["output"]), job.shapes["output"][-1]
    layer = {
        "dense": lambda: layers.Dense(out),
        "conv2d": lambda: layers.Conv2D(out, 3, padding="same"),
        "layer_norm": lambda: layers.LayerNormalization(epsilon=1e-5),
        "lstm": lambda: layers.LSTM(out, return_sequences=True),
    }[job.task]()
    layer(x)

    @tf.function
    def both(x: Any, dy: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = layer(x)
        return y, tape.gradient(y, [x, *layer.trainable_variables], dy)

    return lambda: both(x, dy)


def jax(job: Job) -> Callable[[], Any]:
    import jax
    import optax
    from flax import linen

    x, key = jax.device_put(job.inputs["x"]), jax.random.key(0)
    if job.task == "mlp":
        model = linen.Sequential([part for width in _widths(job) for part in (linen.Dense(width), linen.relu)][:-1])
        x, labels, optimizer = x[0], jax.device_put(job.inputs["labels"][0]), optax.adam(1e-3)
        now = [weights := model.init(key, x), optimizer.init(weights)]

        @jax.jit
        def update(weights: Any, state: Any, x: Any, labels: Any) -> Any:
            loss, gradient = jax.value_and_grad(
                lambda w: optax.softmax_cross_entropy_with_integer_labels(model.apply(w, x), labels).mean()
            )(weights)
            updates, state = optimizer.update(gradient, state)
            return optax.apply_updates(weights, updates), state, loss

        def step() -> None:
            now[:] = jax.block_until_ready(update(*now, x, labels))[:2]

        return step
    dy, out = jax.device_put(job.cotangents["output"]), job.shapes["output"][-1]
    layer = {
        "dense": lambda: linen.Dense(out),
        "conv2d": lambda: linen.Conv(out, (3, 3)),
        "layer_norm": lambda: linen.LayerNorm(1e-5),
        "lstm": lambda: linen.RNN(linen.OptimizedLSTMCell(out)),
    }[job.task]()
    weights = layer.init(key, x)

    @jax.jit
    def both(weights: Any, x: Any, dy: Any) -> Any:
        y, pullback = jax.vjp(layer.apply, weights, x)
        return y, pullback(dy)

    return lambda: jax.block_until_ready(both(weights, x, dy))
