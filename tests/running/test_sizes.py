import pytest

from refbench.suite.catalogue import catalogue, find
from refbench.suite.footprint import estimate
from refbench.suite.judging.posing import draw_job
from refbench.suite.precision import FLOAT64
from refbench.suite.sizes import dimensions, pattern, spelled


def test_a_users_shape_is_checked_timed_and_set_against_the_peak(refbench_command, needs):
    needs("torch")
    result = refbench_command("run", "dense/out=300,rows=700", "--backend=torch", "--dtype=float32", "--out=out")
    (cell,) = result.cells
    assert (cell["case"], cell["status"], cell["items"]) == ("rows=700,out=300", "pass", 700)
    assert cell["operations"] == 6 * 700 * 512 * 300
    assert f"{cell['operations'] / cell['seconds'] / cell['peak_rate']:.0%}" in result.stdout


def test_the_shape_that_show_offers_is_the_timed_case():
    for task in (task for task in catalogue().values() if pattern(task.cases)):
        timed = pattern(task.cases)
        assert dimensions(task.case(spelled(dimensions(timed)))) == dimensions(timed)


def test_sizes_with_several_axes():
    case = find("conv2d").case("batch=2,size=9x11,out=5")
    inputs = draw_job(find("conv2d"), case, FLOAT64)[0].inputs
    assert (inputs["x"].shape, inputs["weight"].shape, case.items) == ((2, 9, 11, 32), (3, 3, 32, 5), 2)


@pytest.mark.parametrize(
    ("what", "message"),
    [
        ("dense/row=5", "Nearest: rows"),
        ("dense/rows=0", "whole numbers from 1"),
        ("conv2d/size=9", "as in size=16x16"),
        ("dqn/batch=4", "no timed case whose shape"),
        ("dense/rows=1000000000000", "would need about"),
        ("dense/rows=200000000,width=8", "would need about"),
        ("relu --size=10000000000", "would need about"),
        ("matmul/a=2x3x4 --backend=numpy", "the reference cannot pose this size"),
    ],
)
def test_a_shape_that_cannot_be_is_refused_with_the_cause(what, message, refbench_command):
    result = refbench_command("run", *what.split())
    assert (result.returncode, message in result.stderr + result.stdout) == (2, True)
    assert "Traceback" not in result.stderr


def test_the_estimate_follows_linear_and_quadratic_growth():
    def growth(task, name):
        return estimate(find(task), find(task).case(f"{name}=2000000")) / estimate(
            find(task), find(task).case(f"{name}=200000")
        )

    assert 5 < growth("dense", "rows") < 13
    assert 25 < growth("multi_head_attention", "time") < 130


def test_a_carried_state_is_resized_with_its_batch():
    inputs = draw_job(find("char_rnn"), find("char_rnn").case("size_3"), FLOAT64)[0].inputs
    assert inputs["x"].shape[1] == inputs["state"]["cell"].shape[1] == 3
