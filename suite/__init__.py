"""Tasks, judging, timing, results, and the interfaces that users call."""
