"""Each framework's tutorial loop around a network's wiring. Each returns a call that takes so many steps."""

from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np

from refbench.adapters.backend import loss_and_state
from refbench.adapters.trees import Tree, flatten, tree_map
from refbench.suite.running.stepping import Course


class Examples:
    """A course's batches, repeated into columns with a row for each example."""

    def __init__(self, course: Course, steps: int) -> None:
        self._form = course.steps[0][1]
        self.batch = len(next(iter(flatten(self._form).values())))
        rows = [flatten(course.steps[step % len(course.steps)][1]) for step in range(steps)]
        self.columns = [
            np.concatenate([row[name] if row[name].ndim else np.full(self.batch, row[name]) for row in rows])
            for name in rows[0]
        ]

    def arguments(self, columns: Any) -> list[Any]:
        """Of the loss, from a batch of each column."""
        parts = iter(columns)
        return list(tree_map(lambda like: next(parts) if like.ndim else next(parts)[0], self._form).values())


def torch(course: Course, state: Tree, data: Examples) -> Callable[[int], None]:
    """Eager, with a DataLoader."""
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    weights = tree_map(lambda weight: torch.nn.Parameter(torch.tensor(weight)), course.weights)
    optimizer = course.optimizer(list(weights.values()), learning_rate=course.steps[0][0])[0]
    loader = DataLoader(TensorDataset(*map(torch.tensor, data.columns)), data.batch, shuffle=True)
    carried = {"state": tree_map(torch.tensor, state)} if state else {}

    def epoch(steps: int) -> None:
        assert course.loss
        for columns in islice(loader, steps):
            optimizer.zero_grad()
            loss, after = loss_and_state(course.loss(weights, *data.arguments(columns), *carried.values()))
            loss.backward()
            optimizer.step()
            carried.update(tree_map(torch.detach, after))

    return epoch


def tensorflow(course: Course, state: Tree, data: Examples) -> Callable[[int], None]:
    """Keras's `fit` on NumPy arrays, with its defaults apart from the progress bar."""
    import keras
    import tensorflow as tf

    class Model(keras.Model):
        def __init__(self) -> None:
            super().__init__()
            self.learnt = tree_map(keras.Variable, course.weights)
            self.carried = tree_map(lambda value: keras.Variable(value, trainable=False), state)

        def call(self, columns: Any) -> Any:
            assert course.loss
            columns = [tf.ensure_shape(column, (data.batch, *column.shape[1:])) for column in columns]
            weights, before = (tree_map(tf.convert_to_tensor, dict(each)) for each in (self.learnt, self.carried))
            loss, after = loss_and_state(course.loss(weights, *data.arguments(columns), *([before] if state else [])))
            for name, value in after.get("state", {}).items():
                self.carried[name].assign(value)
            self.add_loss(loss)
            return loss

    model = Model()
    model.compile(course.optimizer(learning_rate=course.steps[0][0])[0])
    return lambda steps: model.fit(
        [column[: steps * data.batch] for column in data.columns], batch_size=data.batch, verbose=0
    )


def jax(course: Course, state: Tree, data: Examples) -> Callable[[int], None]:
    """A jitted step, fed shuffled NumPy batches, and waited for only at the end."""
    import jax
    import optax

    optimizer, rng = course.optimizer(learning_rate=course.steps[0][0])[0], np.random.default_rng(0)
    now = [course.weights, optimizer.init(course.weights), {"state": state} if state else {}]

    @jax.jit
    def step(weights: Tree, moments: Any, carried: Tree, columns: Any) -> Any:
        def loss(weights: Tree) -> Any:
            assert course.loss
            return loss_and_state(course.loss(weights, *data.arguments(columns), *carried.values()))

        (value, after), gradient = jax.value_and_grad(loss, has_aux=True)(weights)
        updates, moments = optimizer.update(gradient, moments, weights)
        return optax.apply_updates(weights, updates), moments, after, value

    def epoch(steps: int) -> None:
        for rows in rng.permutation(len(data.columns[0])).reshape(-1, data.batch)[:steps]:
            now[:] = step(*now, [column[rows] for column in data.columns])[:3]
        jax.block_until_ready(now)

    return epoch
