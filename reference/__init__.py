"""The ground truth: each task's definition in NumPy, computed in the precision of its inputs."""
