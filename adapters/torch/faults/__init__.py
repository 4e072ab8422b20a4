"""Known faults of PyTorch."""
