"""Properties that define each operation, on shapes and options that hypothesis chooses."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from refbench import expected

generators = st.integers(0, 2**32).map(np.random.default_rng)
sizes, small = st.integers(2, 7), st.integers(1, 3)


@given(generators, sizes, st.floats(-1e3, 1e3))
def test_softmax_is_a_distribution_that_ignores_a_shift(rng, width, shift):
    x = 5 * rng.standard_normal((3, width))
    assert_allclose(expected("softmax", x).sum(-1), 1)
    assert_allclose(expected("softmax", x + shift), np.exp(expected("log_softmax", x)), rtol=1e-10)


@given(generators, sizes, st.floats(0.01, 100), st.floats(-100, 100))
def test_the_norms_are_one_operation_over_different_axes(rng, width, scale, shift):
    x, ones, zeros = rng.standard_normal((width, width)), np.ones(width), np.zeros(width)
    layer = expected("layer_norm", x, ones, zeros, eps=0)
    assert_allclose(expected("layer_norm", scale * x + shift, ones, zeros, eps=0), layer, atol=1e-7)
    assert_allclose(expected("group_norm", x, ones, zeros, groups=1, eps=0), layer, atol=1e-12)
    assert_allclose(expected("batch_norm", x.T, ones, zeros, zeros, ones, eps=0)["output"].T, layer, atol=1e-12)
    assert_allclose(expected("rms_norm", x - x.mean(1, keepdims=True), ones, eps=0), layer, atol=1e-12)


@given(generators, sizes, small, small, small)
def test_transposed_convolution_is_the_adjoint(rng, size, taps, stride, dilation):
    options = {"stride": stride, "dilation": dilation, "padding": "same"}
    x, weight = rng.standard_normal((1, size * stride, size * stride, 2)), rng.standard_normal((taps, taps + 1, 2, 3))
    y = rng.standard_normal((1, size, size, 3))
    forward, back = (
        expected("conv2d", x, weight, [0] * 3, **options),
        expected("conv_transpose2d", y, weight, [0] * 2, **options),
    )
    assert_allclose(np.vdot(forward, y), np.vdot(x, back), atol=1e-10)


@given(generators, sizes, small, small)
def test_causal_layers_never_see_the_future(rng, time, taps, dilation):
    x, kernel = rng.standard_normal((1, time, 4)), rng.standard_normal((taps, 4, 4))
    projections, later = rng.standard_normal((4, 4, 4)), x + (np.arange(time) == time - 1)[:, None]
    for layer in (
        lambda x: expected("conv1d", x, kernel, [0] * 4, padding="causal", dilation=dilation),
        lambda x: expected("multi_head_attention", x, projections, np.zeros((4, 4)), heads=2, causal=True),
    ):
        assert_allclose(layer(later)[:, :-1], layer(x)[:, :-1], atol=1e-12)
        assert not np.allclose(layer(later)[:, -1], layer(x)[:, -1])


@given(generators, sizes)
def test_masking_keys_is_removing_them_in_any_order(rng, keys):
    query, key, value = rng.standard_normal((3, 2, 2, keys, 3))
    kept = rng.permutation(keys)[: 1 + keys // 2]
    masked = expected("attention", query, key, value, mask=np.isin(np.arange(keys), kept))
    assert_allclose(masked, expected("attention", query, key[:, :, kept], value[:, :, kept]), atol=1e-12)


@given(generators, st.integers(0, 5000), st.booleans())
def test_rotary_scores_depend_only_on_distance(rng, start, interleaved):
    def scores(start):
        query, key = expected("rotary_embedding", vectors, start=start, interleaved=interleaved)
        return query @ key.T

    vectors = rng.standard_normal((2, 5, 8))
    assert_allclose(scores(start), scores(0), atol=1e-10)


@given(generators, sizes, st.sampled_from([("rnn", 1), ("lstm", 4), ("gru", 3)]))
def test_padding_a_sequence_changes_nothing(rng, length, layer):
    task, gates = layer
    shapes = [(2, 3, 2 * gates), (2, 2, 2 * gates), (2, 2 * gates)] + [(2, 2)] * (task == "gru")
    x, weights = rng.standard_normal((1, 8, 3)), [rng.standard_normal(shape) for shape in shapes]
    padded, exact = expected(task, x, *weights, lengths=[length]), expected(task, x[:, :length], *weights)
    assert_allclose(padded["output"], np.pad(exact["output"], [(0, 0), (0, 8 - length), (0, 0)]), atol=1e-12)
    assert_allclose(padded["state"], exact["state"], atol=1e-12)


@given(generators, sizes, small, st.sampled_from(["max_pool", "avg_pool"]))
def test_pooling_undoes_nearest_upsampling(rng, size, factor, pool):
    x = rng.standard_normal((1, size, size + 1, 2))
    assert_allclose(expected(pool, expected("upsample", x, factor=factor), size=factor, stride=factor), x)


@given(generators, sizes)
def test_cross_entropy_is_divergence_plus_entropy(rng, classes):
    logits, target = rng.standard_normal((3, classes)), rng.dirichlet(np.ones(classes), 3)
    divergence = expected("kl_divergence", expected("log_softmax", logits), target)
    assert_allclose(expected("cross_entropy", logits, target), divergence - (target * np.log(target)).sum(1).mean())


@given(generators, sizes)
def test_sampling_every_class_once_is_the_full_softmax(rng, classes):
    x, weight, bias = rng.standard_normal((3, 4)), rng.standard_normal((classes, 4)), rng.standard_normal(classes)
    labels = rng.integers(classes, size=3)
    sampled = expected("sampled_softmax", x, weight, bias, labels, np.arange(classes), np.ones(classes))
    assert_allclose(sampled, expected("cross_entropy", x @ weight.T + bias, labels))


@given(generators, st.floats(1e-3, 1e3), st.sampled_from(["adagrad", "rmsprop", "adam", "adamax", "nadam"]))
def test_adaptive_optimizers_ignore_the_scale_of_gradients(rng, scale, task):
    gradients = rng.standard_normal((5, 3))
    plain, scaled = (expected(task, np.zeros(3), g, eps=0)["update"] for g in (gradients, scale * gradients))
    assert_allclose(scaled, plain, atol=1e-14)


@given(generators, st.floats(0.1, 10))
def test_clipping_keeps_the_direction_and_bounds_the_norm(rng, limit):
    g = rng.standard_normal(6)
    clipped = np.concatenate(list(expected("clip_gradients", {"a": g[:2], "b": g[2:]}, limit=limit).values()))
    assert_allclose(clipped, g / np.linalg.norm(g) * min(limit, np.linalg.norm(g)))
