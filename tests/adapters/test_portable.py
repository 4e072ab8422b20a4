"""Shortcuts in portable algorithms give way where they would lose digits."""

import numpy as np
import pytest

import refbench
from refbench.adapters.portable.clustering import gaussian_mixture


@pytest.mark.parametrize("apart", [1, 30, 3000])
def test_a_diagonal_mixture_keeps_its_digits_however_far_apart_its_clusters_are(apart, needs):
    runtime, random = needs("torch").start("cpu", None), np.random.default_rng(0)
    means = (apart * random.normal(size=(3, 4))).astype("float32")
    x = (means[np.arange(300) % 3] + random.normal(size=(300, 4))).astype("float32")
    options = {"steps": 12, "diagonal": True, "floor": 0.01}
    got = gaussian_mixture(runtime.xp, *map(runtime.to_native, (x, means)), **options, picks=None, noise=None)
    wanted = refbench.expected("gaussian_mixture", x, means, **options)
    for name in ("covariances", "log_likelihood"):
        np.testing.assert_allclose(runtime.to_numpy(got[name]), wanted[name], rtol=1e-4)


@pytest.mark.parametrize("name", ["torch", "tensorflow", "jax"])
def test_running_sums_of_like_terms_do_not_drift(name, needs):
    """A tree takes one from another, and boosting's weights have few distinct values."""
    runtime, terms = needs(name).start("cpu", None), np.full((1, 50000), 0.7, "float32")
    got = runtime.to_numpy(runtime.xp.cumsum(runtime.to_native(terms), axis=1))
    np.testing.assert_allclose(got, terms.cumsum(1, "float64"), rtol=2e-6)
