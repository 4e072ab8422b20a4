"""Runs cells: on a runtime, in a worker process, and many at once."""
