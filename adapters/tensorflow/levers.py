"""What makes TensorFlow faster, in the order in which it is tried."""

from refbench.adapters.lever import Lever

LEVERS = (
    Lever("eager", "Leave out tf.function.", "function", mode="eager"),
    Lever(
        "several_steps",
        "Keep the data on the device, and take several steps in one tf.while_loop.\n"
        "In Keras: model.compile(steps_per_execution=50)",
        "network",
        looped=True,
    ),
    Lever(
        "compiled_optimizer",
        "Apply the gradients in a tf.function(jit_compile=True) of its own.",
        "network",
        trainer={"compiled_optimizer": True},
    ),
    Lever("xla", "tf.function(f, jit_compile=True). In Keras: model.compile(jit_compile=True)", mode="xla"),
)
