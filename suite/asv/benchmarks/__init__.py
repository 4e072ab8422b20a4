"""The folder in which asv looks for benchmarks."""
