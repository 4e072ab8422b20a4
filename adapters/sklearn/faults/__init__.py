"""Known faults of scikit-learn."""
