"""Every backward formula against central differences of its forward formula."""

from functools import partial

import numpy as np
import pytest

from refbench.adapters.trees import tree_map
from refbench.reference.models.network import configured, row
from refbench.reference.tape import Tape, differentiated
from refbench.suite.catalogue import catalogue
from refbench.suite.judging.posing import pose
from refbench.suite.precision import FLOAT64
from refbench.suite.task import named

STEP = 1e-7
HOLDING_FIXED = "gan", "dcgan", "progressive_gan", "stylegan", "energy_model", "latent_diffusion"
"""These hold a part of their loss fixed, so their gradient is not its slope. test_generative.py checks it."""


def _cases(wanted):
    return [
        pytest.param(task, case, id=f"{task.name}-{case.name}")
        for task in catalogue().values()
        for case in task.cases
        if wanted(task) and case.tier == "ordinary" and not (case.judging or case.name == "ties" or case.on_request)
        if task.network or not case.items
    ]


def _assert_slope(function, point, gradient, rng):
    """Along random directions, which no wrong gradient is orthogonal to."""
    for _ in range(2):
        direction = rng.standard_normal(point.shape)
        slope = (function(point + STEP * direction) - function(point - STEP * direction)) / (2 * STEP)
        assert np.sum(gradient * direction) == pytest.approx(slope, abs=1e-5 * np.linalg.norm(gradient) + 1e-8)


@pytest.mark.parametrize(("task", "case"), _cases(lambda task: task.wrt))
def test_pullback_matches_finite_differences(task, case):
    problem = pose(task, case, FLOAT64, {})
    inputs, cotangents = problem.job.inputs, problem.job.cotangents

    def projected(name, value):
        outputs = named(task.reference(**inputs | {name: value}, **case.options)[0])
        return sum(np.sum(outputs[output] * cotangent) for output, cotangent in cotangents.items())

    for name in inputs.keys() & task.wrt:
        gradient = problem.truth[f"gradient.{name}"]
        assert gradient.shape == inputs[name].shape
        _assert_slope(partial(projected, name), inputs[name], gradient, np.random.default_rng(0))


@pytest.mark.parametrize(
    ("task", "case"),
    [
        p
        for p in _cases(lambda task: task.network and task.name not in HOLDING_FIXED)
        if "predict" not in p.values[1].options
    ],
)
def test_network_gradients_match_finite_differences(task, case):
    """In the last step, when nothing is frozen."""
    inputs = pose(task, case, FLOAT64, {}).job.inputs
    loss = configured(
        task.network.loss, {**case.options, "noise": row(inputs.get("noise"), -1), "state": inputs.get("state")}
    )
    weights, batch = inputs["weights"], [row(inputs[name], -1) for name in ("x", "labels") if name in inputs]

    def with_weight(name, value):
        result = loss(Tape(), weights | {name: value}, *batch)
        return result[0] if "state" in inputs else result

    for name, gradient in differentiated(loss, Tape(), weights, *batch)["gradient"].items():
        _assert_slope(partial(with_weight, name), weights[name], gradient, np.random.default_rng(0))


def test_tape_sums_the_gradients_of_a_value_used_twice():
    def square(ops, weights):
        return ops.dense(weights["w"], weights["w"], np.zeros(1))

    gradients = differentiated(square, Tape(), {"w": np.array([[3.0]]), "unused": np.ones(2)})["gradient"]
    assert tree_map(np.ndarray.tolist, gradients) == {"w": [[6.0]], "unused": [0.0, 0.0]}
