"""Known faults of LightGBM."""
