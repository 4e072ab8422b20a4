"""What makes JAX faster, in the order in which it is tried."""

from refbench.adapters.lever import Lever

_OTHER = "refbench.adapters.jax.formulations"


def _formulation(name: str, task: str, recipe: str) -> Lever:
    return Lever(name, recipe, entries={task: f"{_OTHER}:{task}"}, quoted=True)


LEVERS = (
    _formulation("patches", "conv2d", "Convolve by one product with the patches."),
    _formulation("hoisted_inputs", "lstm", "Multiply an LSTM's inputs before its loop, for all steps at once."),
    _formulation("heads_first", "attention", "Keep the heads before the time axis, and attend by plain products."),
    Lever("donated_buffers", "jax.jit(step, donate_argnums=(0, 1))", "optimizer network", trainer={"donate": True}),
    Lever(
        "several_steps",
        "Keep the data on the device, and take several steps in one jax.lax.fori_loop.",
        "network",
        looped=True,
    ),
)
