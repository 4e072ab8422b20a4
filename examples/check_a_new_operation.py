"""An operation that is not in the catalogue: a NumPy function and example inputs make it a task."""

import numpy as np

import refbench


def logsumexp(x):
    return np.logaddexp.reduce(x, axis=-1)


def kernel(x):
    peak = x.max(-1)
    return peak + np.log(np.exp(x - peak[..., None]).sum(-1))


report = refbench.check(logsumexp, kernel, inputs=[np.random.default_rng(0).standard_normal((17, 33))])
print(report)
report.raise_on_failure()
