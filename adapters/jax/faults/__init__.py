"""Known faults of JAX."""
