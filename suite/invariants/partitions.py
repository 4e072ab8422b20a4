"""Clusters have no names, so they are judged by which rows they hold."""

from types import SimpleNamespace

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Named
from refbench.reference.classical.clustering import pairs_within
from refbench.suite.task import View


def dense_clusters(given: SimpleNamespace) -> View:
    """A core row's cluster is known by its first core row. Any other row may join that of any core row in reach."""
    rows, others = pairs_within(given.x, given.radius)

    def view(fitted: Named) -> Tree:
        labels, core = fitted["labels"], fitted["core"].astype(bool)
        _, firsts, groups = np.unique(labels[core], return_index=True, return_inverse=True)
        clusters, attached = np.full(len(labels), -1), np.zeros(len(labels), bool)
        clusters[core] = np.flatnonzero(core)[firsts][groups]
        attached[rows[core[others] & (labels[rows] == labels[others])]] = True
        return {"core": fitted["core"], "clusters": clusters, "noise": labels == -1, "attached": attached}

    return view
