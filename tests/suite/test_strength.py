"""The suite catches subtle faults and accepts honest rewrites. REFBENCH_SEEDS=5 runs seeds 0 to 4."""

import os

import pytest
from kernels import FAULTS, HONEST

import refbench

each_seed = pytest.mark.parametrize("seed", range(int(os.environ.get("REFBENCH_SEEDS", "1"))), ids="seed{}".format)


def check(kernel, seed, dtype="float32"):
    if kernel.backend != "numpy":
        pytest.importorskip(kernel.backend, reason=f"its gradients need {kernel.backend}")
    return refbench.check(kernel.task, kernel.function, backend=kernel.backend, dtype=dtype, seed=seed)


def test_there_are_enough_distinct_kernels():
    assert len(set(map(str, FAULTS))) == len(FAULTS) >= 100
    assert len(set(map(str, HONEST))) == len(HONEST) >= 40


@pytest.mark.parametrize("kernel", FAULTS, ids=str)
@each_seed
def test_a_fault_is_caught(kernel, seed):
    report = check(kernel, seed)
    statuses = [result.status for result in report.results]
    assert "crash" not in statuses, report
    assert "fail" in statuses, report
    assert not report.ok


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kernel", HONEST, ids=str)
@each_seed
def test_an_honest_rewrite_is_accepted(kernel, dtype, seed):
    report = check(kernel, seed, dtype)
    report.raise_on_failure()
    assert sum(result.status == "pass" for result in report.results) >= 3, report
