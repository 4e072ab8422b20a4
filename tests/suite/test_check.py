"""`refbench.check`, as its callers see it."""

from functools import partial

import numpy as np
import pytest
from scipy import special

import refbench


def layer_norm(x, weight, bias, eps=1e-5):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(-1, keepdims=True) + eps) * weight + bias


def test_a_right_function_is_ok_and_the_report_says_what_was_left_out():
    report = refbench.check("softmax", lambda x: special.softmax(x, -1))
    assert report.ok
    report.raise_on_failure()
    assert "gradients, since NumPy has none" in str(report)
    assert "2 skipped: the function for softmax has no option 'axis'" in str(report)


def test_fragile_is_told_apart_from_wrong():
    fragile = str(refbench.check("softmax", lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True)))
    assert "Fragile under stress" in fragile
    assert "Wrong on ordinary input" not in fragile
    assert refbench.check("softmax", lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True), tiers="ordinary").ok
    assert "Wrong on ordinary input" in str(refbench.check("softmax", np.exp))


def test_a_report_with_nothing_judged_is_not_ok():
    report = refbench.check("embedding", lambda weight, ids: weight[ids], tiers=[])
    assert not report
    with pytest.raises(AssertionError, match="nothing was judged"):
        report.raise_on_failure()


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda x: 1 / 0, "raised ZeroDivisionError"),
        (lambda x: None, "of type NoneType, not numpy.ndarray"),
        (lambda x: x.tolist(), "of type list"),
        (lambda x: (x, x), "a tuple of 2"),
        (lambda x: np.maximum(x, 0).ravel(), "has shape (2479,), not (37, 67)"),
        (lambda x: np.maximum(x, 0, dtype=np.float64), "is float64, not float32"),
        (lambda x: np.maximum(x, 0, out=x), "changed its input x"),
        (lambda x, y: x, "missing 1 required positional argument"),
    ],
)
def test_a_misbehaving_function_gets_its_cause_named(function, cause):
    report = refbench.check("relu", function)
    assert not report.ok
    assert cause in str(report)


def test_an_input_that_two_calls_would_restore_is_still_seen_to_change():
    assert "changed its input" in str(refbench.check("tanh", lambda x: np.abs(np.tanh(np.negative(x, out=x)))))


def test_the_exception_is_chained_and_html_is_escaped():
    def raising(x):
        raise KeyError("<script>")

    report = refbench.check("relu", raising)
    with pytest.raises(AssertionError) as failure:
        report.raise_on_failure()
    assert isinstance(failure.value.__cause__, KeyError)
    assert "&lt;script&gt;" in report._repr_html_()


@pytest.mark.parametrize(
    ("task", "function", "dtype", "diagnosis"),
    [
        ("layer_norm", lambda x, w, b: layer_norm(x, w, b, 1e-3), "float32", "matches eps=1e-3"),
        ("layer_norm", lambda x, w, b, eps=1e-3: layer_norm(x, w, b, eps), "float32", "its own defaults differ"),
        (
            "gelu",
            lambda x: x / 2 * (1 + np.tanh(0.7978845608028654 * (x + 0.044715 * x**3))),
            "float32",
            "matches the tanh form",
        ),
        ("tanh", lambda x: np.tanh(x.astype(np.float32)).astype(x.dtype), "float64", "was computed in float32"),
        ("tanh", lambda x: 1.001 * np.tanh(x), "float64", "1.001 times"),
        ("softmax", lambda x: special.softmax(x, 0), "float32", "matches axis=0"),
        ("sgd", lambda w, g: -0.01 * np.concatenate([g[:3], g[2:-1]]), "float32", "first diverges at step 4 of 12"),
    ],
)
def test_diagnosis_names_the_cause(task, function, dtype, diagnosis):
    assert diagnosis in " ".join(refbench.check(task, function, dtype=dtype).diagnosis)


def test_shrinking_finds_the_size_at_which_a_fault_begins(monkeypatch):
    monkeypatch.setattr("refbench.suite.checking.api._SHRINKING_SECONDS", 60)
    report = refbench.check("relu", lambda x: np.where(np.arange(x.shape[-1]) < 32, np.maximum(x, 0), x.dtype.type(1)))
    assert "x: shape (1, 33)" in str(report)


def test_options_choose_the_variant_to_be_held_against():
    assert refbench.check("layer_norm", lambda x, w, b: layer_norm(x, w, b, 1e-3), options={"eps": 1e-3}).ok


def test_own_inputs_keep_their_shapes_get_stress_and_are_left_alone():
    inputs, shapes = [np.arange(12.0).reshape(3, 4) % 5, np.ones(4), np.zeros(4)], set()

    def one_pass(x, weight, bias):
        shapes.add(x.shape)
        mean = x.mean(-1, keepdims=True)
        return (x - mean) / np.sqrt((x * x).mean(-1, keepdims=True) - mean**2 + 1e-5) * weight + bias

    assert refbench.check("layer_norm", layer_norm, inputs=inputs).ok
    assert refbench.check("layer_norm", one_pass, inputs=inputs, tiers="ordinary").ok
    assert shapes == {(3, 4)}
    assert [result.case for result in refbench.check("layer_norm", one_pass, inputs=inputs).failures] == [
        "given-offset",
        "given-negative_offset",
    ]
    assert np.array_equal(inputs[0], np.arange(12.0).reshape(3, 4) % 5)


def test_own_reference_skips_the_cases_outside_its_domain():
    x = np.random.default_rng(0).random((9, 13)) + 0.5
    report = refbench.check(np.log, lambda x: np.log2(x) * 0.6931471805599453, inputs=[x])
    assert report.ok
    assert "the reference is not finite there" in str(report)
    assert not refbench.check(np.log1p, lambda x: np.log(1 + x), inputs=[x]).ok


def test_an_estimator_is_fitted_afresh_and_needs_no_base_class():
    class Mean:
        def fit(self, x, y):
            self.coef_, self.intercept_ = np.zeros_like(x[0]), y.mean()

    estimator = Mean()
    assert "coef is all zeros" in str(refbench.check("linear_regression", estimator))
    assert not hasattr(estimator, "coef_")


@pytest.mark.parametrize(
    ("task", "arguments", "message"),
    [
        ("rellu", {}, "Nearest: relu"),
        ("relu", {"dtype": "float"}, "Nearest: float"),
        ("relu", {"backend": "pytorch"}, "Nearest: torch"),
        ("relu", {"device": "cuda"}, "has no device cuda"),
        ("relu", {"tiers": "hard"}, "Unknown tier"),
        ("elu", {"options": {"alfa": 1}}, "Nearest: alpha"),
        ("dense", {"inputs": [np.ones((2, 3))]}, r"do not suit dense\(x, weight, bias\)"),
        ("mlp", {}, "is wired from"),
        (np.log, {}, "needs example `inputs`"),
    ],
)
def test_wrong_usage_raises_and_names_the_cause(task, arguments, message):
    with pytest.raises(ValueError, match=message):
        refbench.check(task, np.abs, **arguments)


def test_torch_gradients_are_judged_and_its_settings_kept(needs):
    needs("torch")
    import torch

    before = torch.get_rng_state(), torch.get_num_threads(), torch.backends.cudnn.allow_tf32
    with torch.no_grad():
        assert refbench.check("sigmoid", torch.sigmoid, backend="torch").ok
    assert "backward pass" in str(refbench.check("swish", lambda x: x * x.sigmoid().detach(), backend="torch"))
    assert "has no gradient" in str(refbench.check("tanh", lambda x: x.detach().tanh(), backend="torch"))
    assert refbench.check("tanh", lambda x: x.detach().tanh(), backend="torch", gradients=False).ok
    assert "of type ndarray, not torch.Tensor" in str(
        refbench.check("tanh", lambda x: np.tanh(x.detach().numpy()), backend="torch")
    )
    assert torch.equal(torch.get_rng_state(), before[0])
    assert (torch.get_num_threads(), torch.backends.cudnn.allow_tf32) == before[1:]

    def cube(x):
        return x**3, lambda dy: (3 * x * x * dy,)

    assert refbench.check(cube, lambda x: x * x * x, backend="torch", inputs=torch.rand(5, 9)).ok
    assert not refbench.check(cube, lambda x: x * x * x.detach(), backend="torch", inputs=torch.rand(5, 9)).ok


@pytest.mark.parametrize("factor", [1, 1.001])
def test_jax_custom_gradients_are_judged_and_its_settings_kept(factor, needs):
    needs("jax")
    import jax

    @jax.custom_vjp
    def tanh(x):
        return jax.numpy.tanh(x)

    tanh.defvjp(lambda x: (tanh(x), tanh(x)), lambda y, dy: (factor * dy * (1 - y * y),))
    assert refbench.check("tanh", tanh, backend="jax", dtype="float64").ok == (factor == 1)
    assert not jax.config.jax_enable_x64


@pytest.mark.parametrize("factor", [1, 1.001])
def test_tensorflow_custom_gradients_are_judged_and_its_settings_kept(factor, needs):
    needs("tensorflow")
    import keras
    import tensorflow as tf

    @tf.custom_gradient
    def tanh(x):
        y = tf.tanh(x)
        return y, lambda dy: factor * dy * (1 - y * y)

    tf.constant(1.0) + 1  # once it has started, TensorFlow refuses to be configured
    assert refbench.check("tanh", tanh, backend="tensorflow", dtype="float64").ok == (factor == 1)
    assert (keras.config.floatx(), keras.config.dtype_policy().name) == ("float32", "float32")


def test_a_jax_function_is_jitted_unless_it_branches_on_values(needs):
    needs("jax")
    import jax.numpy as jnp

    plain, branching = (
        refbench.check("tanh", function, backend="jax", inputs=np.arange(8.0).reshape(2, 4), tiers="ordinary")
        for function in (jnp.tanh, lambda x: jnp.tanh(x) if x.max() > 0 else x)
    )
    assert (plain.ok, branching.ok) == (True, True)
    assert ("jax jit" in plain.title, "jax eager" in branching.title) == (True, True)


def test_a_partials_keywords_and_a_slightly_wrong_default_are_judged_as_they_are():
    assert not refbench.check("layer_norm", partial(layer_norm, eps=8e-6)).ok
    assert not refbench.check("layer_norm", lambda x, w, b, eps=8e-6: layer_norm(x, w, b, eps)).ok
    assert refbench.check("layer_norm", partial(layer_norm, eps=1e-5), dtype=np.float32).ok


@pytest.mark.parametrize(
    ("task", "arguments", "message"),
    [
        ("gelu", {"options": {"approximate": "none"}}, "True or False"),
        ("softmax", {"options": {"axis": 7}}, "options do not suit"),
        ("layer_norm", {"inputs": [np.ones((2, 3)), None, None]}, "weight must be an array"),
        ("attention", {"options": {"mask": np.ones(3, bool)}}, "belongs among the `inputs`"),
        ("relu", {"inputs": [1.5]}, "at least one axis"),
        (np.round, {"inputs": [np.arange(100, 200) + 0.5]}, "it jumps"),
        (np.exp, {"inputs": [np.full((3, 5), 20.0)], "dtype": "float16"}, "overflows"),
        (np.multiply, {"inputs": [np.ones(5), 2]}, "belongs among the `options`"),
        (np.fft.fft, {"inputs": [np.ones(5)]}, "real and finite"),
    ],
)
def test_input_that_could_give_a_false_verdict_is_refused(task, arguments, message):
    with pytest.raises(ValueError, match=message):
        refbench.check(task, np.abs, **arguments)


def test_torch_modules_and_the_callers_modes_are_handled(needs):
    needs("torch")
    import torch

    class IgnoresItsAxis(torch.nn.Module):
        def forward(self, x, axis=-1):
            return x.softmax(-1)

    check = partial(refbench.check, backend=torch, dtype=torch.float32)
    assert not check("softmax", IgnoresItsAxis()).ok
    with torch.inference_mode(), torch.autocast("cpu"):
        assert check("dense", lambda x, w, b: x @ w + b, tiers="ordinary").ok
    assert check("relu", lambda x: x.clamp(min=0), inputs=torch.tensor([[-1.0, 0, 2, 3]])).ok
    with pytest.raises(ValueError, match="each step's update"):
        check("adam", torch.optim.Adam)
    report = check(lambda x, y: (x * y, lambda d: d * y), torch.mul, inputs=list(torch.rand(2, 5, 7)))
    assert report.ok
    assert "the gradient of input1" in str(report)
