"""A training step with a Keras optimizer."""

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from refbench.adapters.backend import Tensor, loss_and_state
from refbench.adapters.trees import Tree, tree_map


class KerasTrainer:
    def __init__(
        self,
        optimizer: Callable[..., Any],
        weights: Tree,
        loss: Callable[..., Tensor] | None,
        compile: Callable[[Callable[..., Any]], Callable[..., Any]],
        compiled_optimizer: bool,
    ) -> None:
        self._variables = {name: keras.Variable(weight, dtype=weight.dtype.name) for name, weight in weights.items()}
        self._rate = 1.0
        self._optimizer, self._state_keys = optimizer(learning_rate=self._rate)
        self._optimizer.build(list(self._variables.values()))

        def apply(gradients: list[Tensor]) -> None:
            self._optimizer.apply(gradients, list(self._variables.values()))

        update = tf.function(apply, jit_compile=True, autograph=False) if compiled_optimizer else apply

        def step(*batch: Any) -> Tree:
            results = {}
            if loss:
                # Each is read once. Grappler can let a second read, as of a GAN's frozen critic, race with the update.
                weights = {name: tf.convert_to_tensor(variable) for name, variable in self.weights().items()}
                with tf.GradientTape() as tape:
                    tape.watch(weights)
                    value, state = loss_and_state(loss(weights, *batch))
                results = {"loss": value, "gradient": tape.gradient(value, weights), **state}
            gradients = results["gradient"] if loss else batch[0]
            update([gradients[name] for name in self._variables])
            return results

        def steps(rates: Tensor, batches: Any, first: Tensor, count: Tensor, carried: Tree) -> Tree:
            def turn(number: Tensor, results: Tree) -> tuple[Tensor, Tree]:
                place = (first + number) % rates.shape[0]
                rate, batch = tf.nest.map_structure(lambda x: tf.gather(x, place), (rates, batches))
                self._optimizer.learning_rate = rate
                return number + 1, tree_map(tf.convert_to_tensor, step(*batch, *(results[name] for name in carried)))

            blank = {"loss": tf.zeros_like(rates[0]), "gradient": tree_map(tf.zeros_like, self.weights())}
            return dict(tf.while_loop(lambda n, _: n < count, turn, (0, blank | carried), parallel_iterations=1)[1])

        self._step, self._steps = compile(step), compile(steps)

    def step(self, learning_rate: float, *batch: Any) -> Tree:
        if learning_rate != self._rate:
            self._optimizer.learning_rate = self._rate = learning_rate
        results: Tree = self._step(*batch)
        return results

    def steps(self, rates: Tensor, batches: tuple[Any, ...], first: int, count: int, carried: Tree) -> Tree:
        results: Tree = self._steps(rates, batches, tf.constant(first), tf.constant(count), carried)
        return results

    def snapshot(self) -> Callable[[], None]:
        saved = [(each, each.numpy()) for each in (*self._variables.values(), *self._optimizer.variables)]

        def restore() -> None:
            for variable, value in saved:
                variable.assign(value)

        return restore

    def weights(self) -> Tree:
        return {name: variable.value for name, variable in self._variables.items()}

    def assign(self, weights: Tree) -> None:
        for name, variable in self._variables.items():
            variable.assign(weights[name])

    def state(self) -> Tree:
        return {
            part: dict(zip(self._variables, (slot.value for slot in getattr(self._optimizer, key)), strict=True))
            for part, key in self._state_keys.items()
        }
