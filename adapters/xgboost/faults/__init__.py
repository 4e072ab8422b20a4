"""Known faults of XGBoost."""
