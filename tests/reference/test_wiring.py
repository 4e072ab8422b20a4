"""Shared wiring cannot show its own mistakes, so each network is held against a module or its defining property."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from scipy import integrate, special

from refbench import expected
from refbench.reference.models import capsules, classifiers
from refbench.reference.models.network import row
from refbench.reference.tape import Tape
from refbench.suite.catalogue import find
from refbench.suite.judging.posing import draw_job
from refbench.suite.precision import FLOAT64

close = partial(np.testing.assert_allclose, rtol=0, atol=1e-11)


def inputs_of(task, case="small"):
    return draw_job(find(task), find(task).case(case), FLOAT64)[0].inputs


def first_batch(task, case="small"):
    inputs = inputs_of(task, case)
    return inputs["weights"], row(inputs["x"], 0)


def predict(task, weights, x, **options):
    return expected(task, weights, x, predict=True, **options)


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    with module.no_grad():
        yield module


def load(torch, module, **arrays):
    """Every parameter must be given."""
    module.double().eval().load_state_dict({name: torch.tensor(a) for name, a in arrays.items()})
    return module


def linear(weights, ours, theirs):
    return {f"{theirs}.weight": weights[f"{ours}_weight"].T, f"{theirs}.bias": weights[f"{ours}_bias"]}


def transformer_layer(weights, ours, theirs, attentions=(("self", "self_attn"),)):
    parameters = linear(weights, f"{ours}_widen", f"{theirs}.linear1") | linear(
        weights, f"{ours}_narrow", f"{theirs}.linear2"
    )
    for index, (kind, name) in enumerate(attentions, 1):
        query, key, value = (weights[f"{ours}_{kind}_{part}_weight"].T for part in ("query", "key", "value"))
        # Any bias of the keys must do, since ours have none.
        biases = weights[f"{ours}_{kind}_query_bias"], np.arange(len(key)) / 9, weights[f"{ours}_{kind}_value_bias"]
        parameters |= {
            f"{theirs}.{name}.in_proj_weight": np.vstack([query, key, value]),
            f"{theirs}.{name}.in_proj_bias": np.hstack(biases),
        }
        parameters |= linear(weights, f"{ours}_{kind}_out", f"{theirs}.{name}.out_proj")
        parameters |= linear(weights, f"{ours}_{kind}_norm", f"{theirs}.norm{index}")
    return parameters | linear(weights, f"{ours}_norm", f"{theirs}.norm{len(attentions) + 1}")


def encoded(torch, weights, x, **settings):
    layer = torch.nn.TransformerEncoderLayer(32, 2, 128, activation="gelu", batch_first=True, **settings)
    parameters = transformer_layer(weights, "block0", "layers.0") | transformer_layer(weights, "block1", "layers.1")
    return load(torch, torch.nn.TransformerEncoder(layer, 2, enable_nested_tensor=False), **parameters)(
        torch.tensor(x)
    ).numpy()


def normalized(weights, name, x):
    return expected("layer_norm", x, weights[f"{name}_weight"], weights[f"{name}_bias"])


def dense(weights, name, x):
    return x @ weights[f"{name}_weight"] + weights[f"{name}_bias"]


@pytest.mark.filterwarnings("ignore:.*nested")
def test_transformer_is_torchs(torch):
    weights, x = first_batch("transformer")
    parameters = transformer_layer(weights, "encoder0", "encoder.layers.0")
    parameters |= transformer_layer(
        weights, "decoder0", "decoder.layers.0", (("self", "self_attn"), ("cross", "multihead_attn"))
    )
    parameters |= linear(weights, "encoder_norm", "encoder.norm") | linear(weights, "decoder_norm", "decoder.norm")
    module = load(torch, torch.nn.Transformer(32, 2, 1, 1, 128, batch_first=True), **parameters)
    source, target = (
        torch.tensor(expected("positional_encoding", weights[f"{side}_embedding"][x[side]] * 32**0.5))
        for side in ("source", "target")
    )
    padding, future = torch.tensor(x["source"] == 0), torch.ones(7, 7, dtype=torch.bool).triu(1)
    theirs = module(source, target, tgt_mask=future, src_key_padding_mask=padding, memory_key_padding_mask=padding)
    close(predict("transformer", weights, x)["logits"], dense(weights, "head", theirs.numpy()))


def test_vision_transformer_is_torchs_encoder_on_patches(torch):
    weights, x = first_batch("vision_transformer")
    patches = x.reshape(8, 2, 4, 2, 4).swapaxes(2, 3).reshape(8, 4, 16) @ weights["patches_weight"].reshape(16, 32)
    tokens = np.insert(patches + weights["patches_bias"], 0, weights["class_token"], 1) + weights["positions"]
    theirs = normalized(weights, "final_norm", encoded(torch, weights, tokens, norm_first=True)[:, 0])
    close(predict("vision_transformer", weights, x), dense(weights, "head", theirs))


def test_masked_language_model_is_torchs_encoder(torch):
    weights, x = first_batch("masked_language_model")
    y = encoded(torch, weights, normalized(weights, "embedding_norm", weights["embedding"][x] + weights["positions"]))
    y = normalized(weights, "head_norm", expected("gelu", dense(weights, "head", y)))
    close(predict("masked_language_model", weights, x), y @ weights["embedding"].T + weights["token_bias"])


def test_lenet_is_torchs_layers_and_has_the_usual_61706_parameters(torch):
    nn, (weights, x) = torch.nn, first_batch("lenet", "large")
    assert sum(weight.size for weight in weights.values()) == 61706
    features = (
        nn.Conv2d(1, 6, 5, padding=2),
        nn.Tanh(),
        nn.AvgPool2d(2),
        nn.Conv2d(6, 16, 5),
        nn.Tanh(),
        nn.AvgPool2d(2),
    )
    head = nn.Flatten(), nn.Linear(400, 120), nn.Tanh(), nn.Linear(120, 84), nn.Tanh(), nn.Linear(84, 10)
    channels_first = weights | {
        "dense0_weight": weights["dense0_weight"].reshape(25, 16, 120).swapaxes(0, 1).reshape(400, 120)
    }
    channels_first |= {name: weights[name].swapaxes(0, 1) for name in ("conv0_weight", "conv1_weight")}
    places = {"conv0": 0, "conv1": 3, "dense0": 7, "dense1": 9, "dense2": 11}
    parameters = {k: v for ours, theirs in places.items() for k, v in linear(channels_first, ours, theirs).items()}
    close(
        predict("lenet", weights, x),
        load(torch, nn.Sequential(*features, *head), **parameters)(torch.tensor(x).movedim(3, 1)),
    )


def test_vgg_is_keras_vgg16():
    keras = pytest.importorskip("keras")
    model = keras.applications.VGG16(weights=None, input_shape=(32, 32, 3), classes=10, classifier_activation=None)
    names, weights = {"fc1": "dense0", "fc2": "dense1", "predictions": "dense2"}, {}
    for layer in (layer for layer in model.layers if layer.weights):
        name = names.get(layer.name) or f"stage{int(layer.name[5]) - 1}_conv{int(layer.name[-1]) - 1}"
        weights[f"{name}_weight"], weights[f"{name}_bias"] = layer.get_weights()
    x = np.random.default_rng(0).standard_normal((2, 32, 32, 3))
    theirs = np.asarray(model(x))
    np.testing.assert_allclose(predict("vgg", weights, x), theirs, atol=1e-4 * np.abs(theirs).max())


def reach(function, x, place):
    """Which outputs change when the input rises at one place."""
    raised = x.copy()
    raised[place] += 100
    return np.abs(function(raised) - function(x)) > 1e-9


def positive(weights):
    """So that no ReLU hides an effect."""
    return {name: np.abs(weight) for name, weight in weights.items()}


def test_inception_branches_see_1_3_5_and_3_pixels():
    module = partial(classifiers.inception_module, Tape(), positive(first_batch("inception")[0]), "module0")
    assert (
        reach(module, np.ones((1, 9, 9, 8)), (0, 4, 4)).sum((0, 1, 2)).tolist()
        == [1] * 4 + [9] * 8 + [25] * 2 + [9] * 2
    )


def test_tcn_is_causal_and_sees_29_steps():
    changed = reach(partial(predict, "tcn", positive(first_batch("tcn")[0])), np.ones((1, 50, 2)), (0, 10))
    assert np.flatnonzero(changed).tolist() == list(range(10, 10 + 1 + 2 * 2 * (1 + 2 + 4)))


def test_pde_surrogate_is_local_and_starts_from_the_field():
    weights, x = first_batch("pde_surrogate")
    assert reach(partial(predict, "pde_surrogate", positive(weights)), np.ones((1, 11, 11, 1)), (0, 5, 5)).sum() == 49
    close(predict("pde_surrogate", {name: 0 * weight for name, weight in weights.items()}, x), x)


def test_u_net_moves_with_its_image_and_keeps_detail_through_its_skips():
    weights, x = first_batch("semantic_segmentation")[0], np.zeros((1, 64, 64, 1))
    x[0, 24:32, 24:32] = np.random.default_rng(0).random((8, 8, 1))
    logits = partial(predict, "semantic_segmentation", weights)
    close(logits(np.roll(x, 4, 1))[:, 20:44, 16:48], logits(x)[:, 16:40, 16:48])
    shallow = positive(weights) | {"up1_grow_weight": 0 * weights["up1_grow_weight"]}
    assert reach(partial(predict, "semantic_segmentation", shallow), x, (0, 30, 30)).any(3).sum() == 25


def test_only_cells_with_an_object_learn_a_mask():
    inputs = inputs_of("instance_segmentation")
    empty = inputs | {"labels": inputs["labels"] | {"class": 0 * inputs["labels"]["class"]}}
    assert expected("instance_segmentation", **inputs)["gradient"]["kernels_weight"].any()
    assert not expected("instance_segmentation", **empty)["gradient"]["kernels_weight"].any()


def test_scenes_label_what_they_show():
    one, two = inputs_of("object_localization"), inputs_of("instance_segmentation")
    for picture, box in zip(one["x"][0, ..., 0], (one["labels"]["box"][0] * 16).astype(int), strict=True):
        assert (picture[box[0] : box[2], box[1] : box[3]] > 0.6).sum() == (picture > 0.6).sum() > 0
    masks = two["labels"]["mask"].sum(2).reshape(two["x"].shape)
    assert masks.max() == 1
    assert two["x"][masks == 0].max() < 0.6 < two["x"][masks == 1].mean()


def test_localization_loss_has_a_part_for_each_head():
    inputs = inputs_of("object_localization")
    y, labels = predict("object_localization", *first_batch("object_localization")), row(inputs["labels"], 0)
    parts = (
        -special.log_softmax(y["logits"], 1)[range(8), labels["class"]].mean(),
        np.mean((y["box"] - labels["box"]) ** 2),
    )
    close(expected("object_localization", **inputs)["loss"][0], parts[0] + 100 * parts[1])


def test_routing_favours_the_class_on_which_capsules_agree():
    votes = np.random.default_rng(0).standard_normal((12, 1, 2, 4))
    votes[:, :, 0] = votes[0, :, 0]
    votes /= 2 * np.linalg.norm(votes, axis=3, keepdims=True)
    agreed, scattered = np.linalg.norm([capsules.route(Tape(), votes, rounds)[0] for rounds in (1, 2, 3)], axis=2).T
    assert agreed[0] == pytest.approx(9 / 10)  # half of twelve votes of length 1/2, squashed
    assert agreed[0] < agreed[1] < agreed[2] < 1
    assert scattered[0] > scattered[1] > scattered[2]


def test_neural_ode_converges_to_scipys_solution_at_fourth_order():
    weights, x = first_batch("neural_ode")

    def slope(t, h):
        return dense(weights, "field1", np.tanh(dense(weights, "field0", h) + t * weights["time_weight"]))

    end = integrate.solve_ivp(slope, (0, 1), dense(weights, "encoder", x[0]), rtol=1e-12, atol=1e-12).y[:, -1]
    coarse, fine = (
        np.abs(predict("neural_ode", weights, x, intervals=n)[0] - dense(weights, "head", end)).max() for n in (8, 16)
    )
    assert coarse / fine == pytest.approx(16, rel=0.2)


def test_frozen_layers_do_not_move_until_thawed():
    updates = expected("transfer_learning", **inputs_of("transfer_learning"))["update"]
    for name, update in updates.items():
        assert [bool(step.any()) for step in update] == [name.startswith("dense1")] * 2 + [True] * 3


def test_pruning_is_torchs(torch):
    from torch.nn.utils import prune

    weights, x = first_batch("pruning")
    method = prune.L1Unstructured(0.6)
    theirs = {name: method.prune(torch.tensor(w)).numpy() if w.ndim == 2 else w for name, w in weights.items()}
    close(predict("pruning", weights, x, sparsity=0.6), predict("mlp", theirs, x))


def test_attributions_are_the_slope_and_add_up_to_the_logit():
    weights, x = first_batch("attribution")
    explained = predict("attribution", weights, x, points=2000)

    def logit(at):
        return predict("attribution", weights, at, points=1)["logits"][range(8), explained["logits"].argmax(1)]

    close(explained["integrated_gradients"].sum(1), logit(x) - logit(0 * x), atol=1e-6)
    close(
        explained["saliency"][:, 20],
        (logit(x + 1e-5 * np.eye(64)[20]) - logit(x - 1e-5 * np.eye(64)[20])) / 2e-5,
        atol=1e-8,
    )


def test_forecaster_is_torchs_rnn(torch):
    weights, x = first_batch("rnn_forecaster")
    parts = {
        f"weight_{end}_l0": weights[f"recurrent_{name}_weight"][0].T
        for end, name in (("ih", "input"), ("hh", "hidden"))
    }
    module = load(
        torch,
        torch.nn.RNN(1, 8, batch_first=True),
        **parts,
        bias_ih_l0=weights["recurrent_bias"][0],
        bias_hh_l0=np.zeros(8),
    )
    close(predict("rnn_forecaster", weights, x), dense(weights, "head", module(torch.tensor(x))[0][:, -1].numpy()))


def test_stateful_batches_are_one_long_text():
    inputs = inputs_of("char_rnn")
    blank = {name: 0 * part for name, part in inputs["state"].items()}
    losses = expected("char_rnn", **inputs | {"state": blank}, learning_rate=0.0)["loss"]
    logits = predict("char_rnn", inputs["weights"], np.hstack(inputs["x"]))["logits"]
    close(losses.mean(), expected("cross_entropy", logits.reshape(-1, 19), np.hstack(inputs["labels"]).ravel()))


@pytest.mark.parametrize("task", ["char_rnn", "gpt"])
def test_samples_follow_the_softmax_at_their_temperature(task):
    weights, x = first_batch(task)
    noise, options = np.random.default_rng(0).gumbel(size=(1, 4000, 19)), {"generate": 1} if task == "gpt" else {}
    drawn = predict(task, weights, x[[0] * 4000, :3], noise=noise, temperature=0.5, **options)
    close(
        np.bincount(drawn["tokens"][:, 0], minlength=19) / 4000, special.softmax(drawn["logits"][0, 0] / 0.5), atol=0.03
    )


@pytest.mark.parametrize(("task", "case"), [("char_rnn", "sampling"), ("gpt", "generation")])
def test_generating_step_by_step_is_reading_the_whole_text(task, case):
    """A later token cannot have mattered, so this shows causality too."""
    inputs = inputs_of(task, case)
    generated = expected(task, **inputs, **find(task).case(case).options)
    whole = predict(task, inputs["weights"], np.hstack([inputs["x"], generated["tokens"]]))
    close(generated["logits"], whole["logits"][:, 10:-1])


@pytest.mark.parametrize(
    ("task", "case"), [("encoder_decoder", "small"), ("encoder_decoder", "multiplicative"), ("transformer", "small")]
)
def test_translating_is_causal_and_ignores_padding(task, case):
    weights, x = first_batch(task, case)
    generated = predict(task, weights, x, generate=6)
    padded = {"source": np.pad(x["source"], ((0, 0), (0, 3))), "target": np.insert(generated["tokens"], 0, 1, 1)}
    close(generated["logits"], predict(task, weights, padded)["logits"][:, :-1])


def test_the_decoder_attends_to_every_source_word():
    weights, x = first_batch("encoder_decoder")
    forgetful = weights | {"encoder_hidden_weight": 0 * weights["encoder_hidden_weight"]}
    forgetful["encoder_bias"] = weights["encoder_bias"] - 50 * (
        np.arange(18) // 6 == 1
    )  # keep nothing of the last state
    source = np.arange(1, 10)[None]
    logits = [
        predict("encoder_decoder", forgetful, {"source": s, "target": x["target"][:1]})["logits"]
        for s in (source, source + 9 * (source == 5))
    ]
    assert np.abs(logits[0] - logits[1]).max() > 1e-3


def test_sentiment_is_read_at_the_last_word():
    weights, x = first_batch("sentiment_rnn")
    alone = [predict("sentiment_rnn", weights, text[text > 0][None])[0] for text in x]
    close(predict("sentiment_rnn", weights, x), alone)


def test_a_wide_beam_is_exhaustive_search():
    model = inputs_of("beam_search", "few_tokens")

    def score(tokens):
        state, total = model["start"][0], 0
        for index, token in enumerate(tokens):
            total += (
                (-np.inf if token else 0) if 0 in tokens[:index] else special.log_softmax(state @ model["head"])[token]
            )
            state = np.tanh(model["embedding"][token] + state @ model["hidden_weight"])
        return total

    ranked = sorted(product(range(6), repeat=3), key=score, reverse=True)
    found = expected("beam_search", **model, width=31, length=3)  # as many as there are sequences of two tokens
    assert [tuple(tokens) for tokens in found["tokens"][0]] == ranked[:31]
    close(found["scores"][0], [score(tokens) for tokens in ranked[:31]])


def test_iou_counts_pixels():
    boxes = inputs_of("box_iou", "degenerate")
    cells = np.indices((3, 3)).reshape(2, -1).T
    a, b = (((cells >= each[:, None, :2]) & (cells < each[:, None, 2:])).all(2) for each in boxes.values())
    close(expected("box_iou", **boxes), (a[:, None] & b).sum(2) / np.maximum((a[:, None] | b).sum(2), 1))


def test_a_suppressed_box_suppresses_no_other():
    assert np.array_equal(
        expected("non_max_suppression", **inputs_of("non_max_suppression", "chain")), np.arange(151) % 2 == 0
    )
