"""Far from zero, where formulas cancel or overflow, against mpmath at 400 digits."""

import numpy as np
import pytest

from refbench.reference import activations, losses, softmax

mp = pytest.importorskip("mpmath")

POINTS = [sign * size for size in (1e-300, 1e-12, 1e-3, 0.5, 5.0, 18.0, 36.0, 100.0, 700.0, 800.0) for sign in (-1, 1)]


def _sigmoid(x):
    return 1 / (1 + mp.exp(-x))


def _elu(x, alpha=1):
    return x if x > 0 else alpha * mp.expm1(x)


def _alone(op, *others, **options):
    return lambda x: op(np.array([x]), *(np.array([other]) for other in others), **options)


def _first_of_two(op, *others):
    """As a function of the first of two logits, the other being 0."""
    return lambda x: op(np.array([[x, 0.0]]), *others)


FUNCTIONS = {
    "sigmoid": (_alone(activations.sigmoid), _sigmoid),
    "tanh": (_alone(activations.tanh), mp.tanh),
    "elu": (_alone(activations.elu), _elu),
    "selu": (
        _alone(activations.selu),
        lambda x: mp.mpf("1.05070098735548049342") * _elu(x, mp.mpf("1.67326324235437728482")),
    ),
    "gelu": (_alone(activations.gelu), lambda x: x * mp.ncdf(x)),
    "gelu_tanh": (
        _alone(activations.gelu, approximate=True),
        lambda x: x * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (x + mp.mpf("0.044715") * x**3))) / 2,
    ),
    "swish": (_alone(activations.swish), lambda x: x * _sigmoid(x)),
    "softplus": (_alone(activations.softplus), lambda x: mp.log(1 + mp.exp(x))),
    "binary_cross_entropy_0": (_alone(losses.binary_cross_entropy, 0.0), lambda x: -mp.log(1 - _sigmoid(x))),
    "binary_cross_entropy_1": (_alone(losses.binary_cross_entropy, 1.0), lambda x: -mp.log(_sigmoid(x))),
}

# These subtract from 1, as every framework does, so near certainty they are right to a rounding of 1 and no finer.
OF_LOGITS = {
    "softmax": (_first_of_two(softmax.softmax), _sigmoid),
    "log_softmax": (_first_of_two(softmax.log_softmax), lambda x: mp.log(_sigmoid(x))),
    "cross_entropy": (_first_of_two(losses.cross_entropy, np.array([0])), lambda x: -mp.log(_sigmoid(x))),
}


@pytest.mark.parametrize("name", [*FUNCTIONS, *OF_LOGITS])
def test_value_and_slope_keep_their_digits(name):
    ours, exact = (FUNCTIONS | OF_LOGITS)[name]
    for x in POINTS:
        y, pullback = ours(x)
        first = (np.arange(np.size(y)) == 0).reshape(np.shape(y)).astype(float)
        with mp.workdps(400):
            value, slope = float(exact(mp.mpf(x))), float(mp.diff(exact, mp.mpf(x), h=abs(x) * mp.mpf(10) ** -30))
        close = {"rel": 1e-12, "abs": 4e-16 if name in OF_LOGITS and x > 0 else 1e-305}
        assert np.ravel(y)[0] == pytest.approx(value, **close), x
        assert np.ravel(pullback(first)[0])[0] == pytest.approx(slope, **close), x
