"""Inputs on which some framework has been seen to go wrong. The reference must not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from refbench import expected
from refbench.reference import activations, attention, pooling

OFFSET, STANDARDIZED = np.array([[10000.0, 10001, 10002, 10003]]), [-1.3416354199689269, -0.447211806656309]
QKV = np.array([[[0.1, 0.7], [-0.3, 0.2]], [[0.5, -0.4], [0.9, 0.3]], [[1.0, 2], [3, 6]]])[:, None, None]


def _batch_norm(x):
    ones, zeros = np.ones(x.shape[1]), np.zeros(x.shape[1])
    return expected("batch_norm", x, ones, zeros, zeros, ones)["output"]


def _squared_norms_of_mapped_rows():
    x, w = np.resize(np.arange(7), (20000, 3)), [[1, 2, 0], [0, 1, 1], [1, 0, 3]]
    return expected("reductions", x, statistic="norm", projection=w)[-3:] ** 2


def _ceiling_pool_gradient():
    y, pullback = pooling.avg_pool(np.arange(1.0, 5).reshape(1, 1, 4, 1).repeat(3, 1), size=3, ceil_mode=True)
    return pullback(np.ones_like(y))[0].sum(1)


def _gradient_beside_a_masked_row_is_finite():
    _, pullback = attention.attention(*QKV, mask=np.array([[True, True], [False, False]]))
    return np.isfinite(pullback(np.array([[[[1.0, 1], [0, 0]]]]))[1]).all()


CASES = {
    "layer_norm_offset": (lambda: expected("layer_norm", OFFSET, [1] * 4, [0] * 4)[0, :2], STANDARDIZED),
    "layer_norm_huge": (lambda: expected("layer_norm", [[1e30, -1e30]], [1, 1], [0, 0]), [1, -1]),
    "batch_norm_offset": (lambda: _batch_norm(OFFSET.T)[:2], STANDARDIZED),
    "batch_norm_long": (
        lambda: _batch_norm(np.resize([1000.1, 1000.1, 1000.4, 1000.4], (16384, 2)))[:2, 0],
        [-0.9997778518, 0.9997778518],
    ),
    "attention": (
        lambda: expected("attention", *QKV),
        [2.185220503045817, 4.370441006091634, 2.0070709499630923, 4.014141899926185],
    ),
    "attention_masked_row": (_gradient_beside_a_masked_row_is_finite, [1]),
    "softmax_scaled": (lambda: expected("softmax", [[1e10, 3e10, 2e10]], scale=0.3), [0, 1, 0]),
    "clip_huge": (lambda: expected("clip_gradients", {"g": [3e19, 4e19]})["g"], [0.6, 0.8]),
    "gelu_slope": (lambda: activations.gelu(np.array([300.0, -300]), approximate=True)[1](1)[0], [1, 0]),
    "maximum_nan": (lambda: expected("reductions", np.resize([1, np.nan, 2, 3], 8192), statistic="maximum"), [np.nan]),
    "mapped_rows": (_squared_norms_of_mapped_rows, [150, 801, 49]),
    "long_mean": (lambda: expected("reductions", np.full(70000, 0.25), statistic="mean"), [0.25]),
    "max_pool_nan": (
        lambda: expected("max_pool", np.reshape([np.nan, 1, 1, np.nan, np.nan, np.nan] * 2, (1, 2, 6, 1))),
        [np.nan] * 3,
    ),
    "avg_pool_ceiling": (_ceiling_pool_gradient, [1 / 3, 1 / 3, 5 / 6, 1 / 2]),
    "cross_entropy_masked": (lambda: expected("cross_entropy", [[0, 0, -np.inf]], [[1.0, 0, 0]]), [np.log(2)]),
    "cross_entropy_long": (
        lambda: expected("cross_entropy", np.resize([0, 9], (8192, 2)), [0] * 8192),
        [9.000123402189725],
    ),
    "adam_zero_gradient": (
        lambda: 1 + expected("adam", [1, 1], [[0, 0.001]], learning_rate=0.01)["update"],
        [1, 0.9900001],
    ),
    "adam_repeated_ids": (
        lambda: expected(
            "adam",
            [[0], [0]],
            np.full((1, 64, 1), -2 / 64),
            ids=[[0] * 64],
            learning_rate=0.1,
            eps=1e-7,
            eps_before_correction=True,
        )["update"],
        [0.099999841886367, 0],
    ),
}


@pytest.mark.parametrize(("compute", "right"), CASES.values(), ids=CASES)
def test_reference_gives_the_right_value(compute, right):
    assert_allclose(np.ravel(compute()), right, rtol=1e-9)
