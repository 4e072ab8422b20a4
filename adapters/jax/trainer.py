"""A training step with optax."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import optax

from refbench.adapters.backend import Tensor, loss_and_state
from refbench.adapters.trees import Tree


class OptaxTrainer:
    def __init__(
        self,
        optimizer: Callable[..., Any],
        weights: Tree,
        loss: Callable[..., Tensor] | None,
        compile: Callable[[Callable[..., Any]], Callable[..., Any]],
        device: Any,
    ) -> None:
        transformation, self._state_keys = optimizer(learning_rate=1.0)
        # Placed like the state that a step returns, or the second step would compile again.
        self._weights, self._state = weights, jax.device_put(transformation.init(weights), device)

        def step(weights: Tree, state: Any, learning_rate: float, *batch: Any) -> tuple[Tree, Any, Tree]:
            results = {}
            if loss:
                (value, carried), gradient = jax.value_and_grad(
                    lambda w: loss_and_state(loss(w, *batch)), has_aux=True
                )(weights)
                results = {"loss": value, "gradient": gradient, **carried}
            gradients = results["gradient"] if loss else batch[0]
            updates, state = optimizer(learning_rate=learning_rate)[0].update(gradients, state, weights)
            return optax.apply_updates(weights, updates), state, results

        def steps(weights: Tree, state: Any, rates: Tensor, batches: Any, first: int, count: int, carried: Tree) -> Any:
            def turn(number: Tensor, now: tuple[Tree, Any, Tree]) -> tuple[Tree, Any, Tree]:
                rate, batch = jax.tree.map(lambda x: x[(first + number) % len(rates)], (rates, batches))
                return step(now[0], now[1], rate, *batch, *(now[2][name] for name in carried))

            blank = {"loss": jnp.zeros_like(rates[0]), "gradient": jax.tree.map(jnp.zeros_like, weights)}
            return jax.lax.fori_loop(0, count, turn, (weights, state, blank | carried))

        self._step, self._steps = compile(step), compile(steps)

    def step(self, learning_rate: float, *batch: Any) -> Tree:
        self._weights, self._state, results = self._step(self._weights, self._state, learning_rate, *batch)
        return dict(results)

    def steps(self, *arguments: Any) -> Tree:
        self._weights, self._state, results = self._steps(self._weights, self._state, *arguments)
        return dict(results)

    def snapshot(self) -> Callable[[], None]:
        saved = jax.tree.map(jnp.copy, (self._weights, self._state))

        def restore() -> None:
            self._weights, self._state = jax.tree.map(jnp.copy, saved)  # a step may donate them

        return restore

    def weights(self) -> Tree:
        return self._weights

    def assign(self, weights: Tree) -> None:
        self._weights = weights

    def state(self) -> Tree:
        return {part: optax.tree_utils.tree_get(self._state, key) for part, key in self._state_keys.items()}
