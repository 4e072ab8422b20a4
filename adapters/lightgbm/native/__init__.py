"""LightGBM's own implementations. Each public function is the entry for the task of its name."""
