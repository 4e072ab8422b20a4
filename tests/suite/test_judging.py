from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies

from refbench.adapters.fault import Fault
from refbench.adapters.trees import flatten
from refbench.suite.cases import Case
from refbench.suite.catalogue import catalogue, find
from refbench.suite.judging.posing import OPTIMALITY, pose
from refbench.suite.judging.verdict import Answer, judge
from refbench.suite.precision import PRECISIONS, is_float
from refbench.suite.running.layouts import LAYOUTS, lay_out


def problem_of(task, case, dtype="float32", seed=0):
    return pose(find(task), find(task).case(case), PRECISIONS[dtype], {}, seed)


def right(problem):
    return {name: problem.precision.round(value).copy() for name, value in problem.reference.items()}


def verdict(problem, outputs, *faults):
    return judge(problem, Answer((outputs,)), faults)


@pytest.mark.parametrize(
    ("task", "dtype"), [(name, dtype) for name, task in catalogue().items() for dtype in task.dtypes]
)
def test_every_task_accepts_the_truth_and_rejects_generic_wrong_answers(task, dtype):
    """One of its first ordinary cases must catch each."""
    cases = [case for case in find(task).cases if case.tier == "ordinary"][:2]
    problems = [problem_of(task, case.name, dtype) for case in cases]
    assert all(verdict(problem, right(problem)).status in ("pass", "inconclusive") for problem in problems)

    def one_wrong(value):
        last = value.flat[-1]
        value.flat[-1] = ~last if value.dtype == bool else last + value.dtype.type(1 + 100 * np.abs(value).max())
        return value

    # A solver's optimum is known only to the root of a rounding.
    searched = OPTIMALITY in problems[0].truth
    scale = 1.25 if "16" in dtype else 1.01 if (searched or task == "lle") and dtype == "float32" else 1.001
    if dtype == "tf32":
        scale = 1.05  # its products round their factors to 11 bits, so 1.001 would be two roundings
    spoilers = {
        "zeros": np.zeros_like,
        "one_wrong": one_wrong,
        "nan": lambda y: y * np.nan,
        "scaled": lambda y: y * scale,
    }
    if dtype == "float64" and not searched:
        spoilers["float32"] = lambda y: y.astype(np.float32)
    for name, (label, spoil) in product(problems[0].reference, spoilers.items()):
        if name == "threshold" and label in ("scaled", "float32"):
            continue  # anywhere between two rows is right
        if (
            label == "float32"
            and is_float(problems[0].reference[name])
            and (problems[0].reference[name] % 1 == 0).all()
        ):
            continue  # whole numbers, which that leaves as they are
        if label == "scaled" and name.startswith("update.") and dtype == "float32":
            spoil = partial(np.multiply, 1.05)  # a small change of a weight has few digits, unlike its gradient
        if label in ("zeros", "one_wrong") or is_float(problems[0].reference[name]):
            answers = ((p, right(p)) for p in problems if name in p.reference)
            spoiled = (
                (p, outputs | {name: np.asarray(spoil(outputs[name]), outputs[name].dtype)}) for p, outputs in answers
            )
            assert any(verdict(*each).status == "fail" for each in spoiled), (name, label)


def test_a_solver_that_returns_its_starting_point_fails():
    """Wherever an output has the name and shape of an input, such as centres or a recurrent state."""
    tried = []
    for task in catalogue().values():
        problem = problem_of(task.name, task.cases[0].name)
        for name in problem.reference.keys() & problem.job.inputs.keys() - {"samples"}:
            tried.append(name)
            assert verdict(problem, right(problem) | {name: problem.job.inputs[name]}).status == "fail", task.name
    assert "centres" in tried


def test_a_small_row_cannot_be_zeroed_unseen():
    problem = problem_of("relu", "matrix-row_scales")
    outputs = right(problem)
    outputs["output"][outputs["output"].max(1).argmin()] = 0
    assert verdict(problem, outputs).status == "fail"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda outputs: outputs | {"output": outputs["output"][None]}, "output has shape (1, 37, 67)"),
        (lambda outputs: outputs | {"output": outputs["output"].astype(np.float64)}, "is float64, not float32"),
        (lambda outputs: {"output": outputs["output"]}, "gradient.x"),
    ],
)
def test_form_is_part_of_the_answer(spoil, cause):
    problem = problem_of("relu", "matrix")
    result = verdict(problem, spoil(right(problem)))
    assert result.status == "fail"
    assert cause in result.reason


def test_a_budget_that_would_admit_zeros_is_inconclusive():
    def swamped(draw):
        return {"x": 3e7 + 3 * draw.normal(4, 9), "weight": np.ones(9), "bias": np.zeros(9)}

    problem = pose(find("layer_norm"), Case("swamped", swamped), PRECISIONS["float32"], {})
    assert verdict(problem, right(problem)).status == "inconclusive"


def test_resolution_is_the_smallest_scaling_that_is_caught():
    problem = problem_of("cross_entropy", "matrix", "float64")
    resolution = verdict(problem, right(problem)).resolution

    def caught(error):
        scaled = (right(problem) | {name: np.asarray(value * (1 + error))} for name, value in problem.truth.items())
        return all(verdict(problem, outputs).status == "fail" for outputs in scaled)

    assert caught(1.05 * resolution)
    assert not caught(0.95 * resolution)


def test_a_known_fault_excuses_only_its_outputs_up_to_its_ceiling():
    problem = problem_of("relu", "matrix")
    fault = Fault(right, "relu/*", {"float32": 1e4}, "output")

    def status(**factors):
        return verdict(
            problem, {n: v * np.float32(factors.get(n[:6], 1)) for n, v in right(problem).items()}, fault
        ).status

    assert status() == "pass"
    assert status(output=1.0001) == "known"
    assert status(output=1.1) == "fail"
    assert status(output=1.0001, gradie=1.00001) == "fail"


def test_a_nan_must_be_where_the_truth_has_one():
    problem = problem_of("relu", "matrix")
    numbers = right(problem)
    truth = problem.truth | {"output": np.where(np.eye(37, 67), np.nan, problem.truth["output"])}
    problem = replace(problem, reference=truth, truth=truth)
    assert verdict(problem, right(problem)).status == "pass"
    assert verdict(problem, numbers).status == "fail"


def test_cases_repeat_with_their_seed_and_change_with_another():
    first, again, other = (flatten(problem_of("dense", "matrix", seed=seed).job.inputs) for seed in (0, 0, 1))
    assert np.array_equal(first["x"], again["x"])
    assert not np.array_equal(first["x"], other["x"])


@pytest.mark.parametrize("task", catalogue().values(), ids=catalogue())
def test_case_names_are_unique_and_one_is_timed(task):
    assert len({case.name for case in task.cases}) == len(task.cases)
    assert not task.workload.on_request


@given(strategies.lists(strategies.integers(2, 4), min_size=2, max_size=4), strategies.sampled_from(list(LAYOUTS)))
def test_layouts_keep_the_values_and_change_the_memory(shape, layout):
    array = np.arange(float(np.prod(shape))).reshape(shape)
    laid_out = lay_out(array, layout)
    assert np.array_equal(laid_out, array)
    assert laid_out.flags.c_contiguous == (layout == "contiguous")
