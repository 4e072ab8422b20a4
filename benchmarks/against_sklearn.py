"""Times six classical tasks on all of MNIST, and prints how many times as fast as scikit-learn each backend is.

Usage: python benchmarks/against_sklearn.py DIR. If DIR already holds that run, it is only read.
"""

import sys
from pathlib import Path
from statistics import geometric_mean

from interleaving import stored

from refbench.suite.summary import Summary

CELLS = [f"{task}/mnist" for task in ("knn", "kmeans", "pca", "gaussian_mixture", "softmax_regression", "nmf")]
CELLS += [f"--backend={name}" for name in ("sklearn", "torch", "tensorflow", "jax")]


def main(folder: Path) -> None:
    gains: dict[str, dict[str, float]] = {}
    for (task, _, _), race in Summary.of(stored(folder, *CELLS)).races.items():
        seconds = {record.backend: record.seconds for record in race.records if record.seconds}
        if theirs := seconds.pop("sklearn", None):
            for backend, own in seconds.items():
                gains.setdefault(backend, {})[task] = theirs / own
    for backend, by_task in gains.items():
        each = ", ".join(f"{task} {gain:.2f}" for task, gain in by_task.items())
        print(f"{backend}: {geometric_mean(by_task.values()):.2f} over {len(by_task)} tasks: {each}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
