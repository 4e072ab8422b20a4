import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from refbench.adapters.trees import flatten
from refbench.suite import backends
from refbench.suite.cases import Draw
from refbench.suite.catalogue import catalogue, family_of, find
from refbench.suite.datasets import MissingData
from refbench.suite.precision import FLOAT64
from refbench.suite.results import Run
from refbench.suite.running.execution import Executor
from refbench.suite.training.loop import Training

PUBLISHED = Path(__file__).parents[2] / "results" / "training"
RECIPES = [(task.name, recipe.name) for task in catalogue().values() for recipe in task.recipes]


def trained(task, recipe, steps=None, **changes):
    """On the reference, in this process."""
    task = find(task)
    own = replace(next(r for r in task.recipes if r.name == recipe), **changes)
    training = Training(
        Executor(backends.load("numpy"), "cpu", None),
        replace(task, recipes=(own,)),
        recipe,
        "eager",
        "float32",
        0,
        steps,
    )
    while training.advance():
        pass
    return training.finish()


def test_train_records_each_seed_and_writes_a_dashboard(refbench_command, tmp_path):
    arguments = "train", "mlp", "--backend", "numpy", "--seeds", "2", "--out", "out"
    result = refbench_command(*arguments)
    assert result.returncode == 0, result.stderr
    assert [(cell["case"], cell["tier"], cell["seed"], cell["status"]) for cell in result.cells] == [
        ("digits", "training", seed, "pass") for seed in (0, 1)
    ]
    first, second = result.cells
    assert first["curve"] != second["curve"]
    assert [point["step"] for point in first["curve"]] == list(range(50, 1001, 50))
    reached = next(point for point in first["curve"] if point["validation"] <= first["target"])
    assert 0 < first["seconds_to_target"] == reached["seconds"] <= first["training_seconds"]
    assert first["first_call_seconds"] > 0
    assert first["peak_bytes"] > 10**7
    assert f"{first['quality']:.5g}" in (tmp_path / "out" / "training.html").read_text("utf-8")

    cells = tmp_path / "out" / "cells.jsonl"
    cells.write_text(json.dumps(first) + "\n")
    resumed = refbench_command(*arguments, "--resume").cells
    assert [(cell["seed"], cell["quality"]) for cell in resumed] == [(0, first["quality"]), (1, second["quality"])]


def test_a_shortened_training_that_falls_short_is_no_pass(refbench_command):
    result = refbench_command("train", "mlp/digits", "--backend", "numpy", "--steps", "3", "--out", "out", "--strict")
    assert result.returncode == 1
    assert (result.cells[0]["status"], result.cells[0]["steps"]) == ("inconclusive", 3)


def test_a_backend_that_does_not_learn_fails(refbench_command, needs):
    needs("torch")
    result = refbench_command("train", "mlp", "--backend", "planted_torch:standing_still", "--out", "out")
    assert result.returncode == 1
    assert result.cells[0]["status"] == "fail"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("train", "relu"), "relu has nothing to train"),
        (("train", "mlp/relu_5"), "relu5"),
        (("check", "mlp/relu5"), "refbench train mlp/relu5"),
        (("train", "mlp/relu5", "--backend", "numpy"), "is missing"),
    ],
)
def test_wrong_usage_says_what_to_do(refbench_command, tmp_path, arguments, message):
    result = refbench_command(*arguments, env={"REFBENCH_DATA": str(tmp_path)})
    assert result.returncode == 2
    assert message in result.stdout + result.stderr


def test_early_stopping_goes_by_validation_alone_and_keeps_the_best_weights():
    build = find("mlp").recipes[0].build

    def with_test(test):
        """The validation labels are wrong, so their score soon stops improving."""

        def lesson(draw):
            plain = build(draw)
            spoilt = plain.validation[0], (plain.validation[1] + 1) % 10
            return replace(plain, validation=spoilt, test=spoilt if test == "same" else plain.test)

        return trained("mlp", "digits", build=lesson, patience=3, looks=200)

    same, other = with_test("same"), with_test("own")
    scores = [point["validation"] for point in same["curve"]]
    assert same["steps"] == other["steps"] < 1000
    assert np.argmin(scores) == len(scores) - 4
    assert same["quality"] == min(scores) < scores[-1]


def test_tensorflow_scores_and_samples_batches_of_several_sizes(refbench_command, needs):
    needs("tensorflow")
    (cell,) = refbench_command("train", "vae", "--backend", "tensorflow", "--steps", "2", "--out", "out").cells
    assert (cell["status"], len(cell["outputs"])) == ("inconclusive", 2)


def test_a_training_that_diverges_has_no_score():
    with np.errstate(all="ignore"):
        assert np.isnan(trained("pde_surrogate", "digits", 20, options={"learning_rate": 1e9})["quality"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "recipe"), [pair for pair in RECIPES if family_of(pair[0]) in ("networks", "sequences")]
)
def test_no_held_out_example_is_trained_on(task, recipe):
    try:
        lesson = next(r for r in find(task).recipes if r.name == recipe).build(Draw(np.random.default_rng(0), FLOAT64))
    except MissingData as missing:
        pytest.skip(str(missing))

    def rows(x):
        return {example.tobytes() for example in next(iter(flatten({"x": x}).values()))}

    seen, test = set().union(*(rows(lesson.batch(step)["x"]) for step in range(100))), rows(lesson.test[0])
    # Short texts repeat by chance, the more so with rare words as one token.
    assert len(test & (seen | rows(lesson.validation[0]))) <= 0.05 * len(test) * (
        task in ("encoder_decoder", "transformer", "masked_language_model", "sentiment_rnn")
    )


def test_the_published_trainings_cover_every_case_and_meet_the_ladder():
    """Plain SGD at a rate of 0.5 leaves relu5 short, or diverging, from some seeds, and agents have bad seeds
    too. Those runs are published as well.
    """
    records = [record for folder in sorted(PUBLISHED.iterdir()) for record in Run.read(folder).records]
    passed = [record for record in records if record.status == "pass"]
    assert {(record.task, record.case) for record in passed} == set(RECIPES)
    assert {record.case for record in records if record.status != "pass"} <= {"relu5", "cartpole"}
    balanced = Counter((r.task, r.backend) for r in passed if r.case == "cartpole")
    assert len(balanced) == 6
    assert min(balanced.values()) >= 3
    for case in ("mlp", "relu5_adam"), ("cnn", "adam"):
        assert {r.backend for r in passed if (r.task, r.case) == case} == {"torch", "tensorflow", "jax", "numpy"}
    early = [(r.case, point["validation"]) for r in passed for point in r.curve if point["step"] == 1000]
    assert dict(early)["sigmoid5"] > max(score for case, score in early if case == "relu5")
