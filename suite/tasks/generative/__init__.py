"""Networks that encode data, or make more of it."""
