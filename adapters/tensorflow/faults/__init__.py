"""Known faults of TensorFlow."""
