import numpy as np
import pytest

from refbench.adapters.trees import flatten
from refbench.suite import caches
from refbench.suite.catalogue import find
from refbench.suite.comparing.environments import _cached
from refbench.suite.judging import remembered
from refbench.suite.judging.posing import pose
from refbench.suite.precision import PRECISIONS


@pytest.fixture
def posings(monkeypatch, tmp_path):
    """Every problem is stored, however quick. The list has an entry for each that was worked out."""
    calls = []
    monkeypatch.setenv("REFBENCH_CACHE", str(tmp_path))
    monkeypatch.setattr(caches, "_edited", lambda: False)
    monkeypatch.setattr(remembered, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(remembered, "_SLOWEST_RATE", 1e15)
    monkeypatch.setattr(remembered, "pose", lambda *arguments: calls.append(None) or pose(*arguments))
    return calls


def recall(what, dtype="float32", **conventions):
    task = find(what.partition("/")[0])
    return remembered.remembered(task, task.case(what.partition("/")[2]), PRECISIONS[dtype], conventions)


def contents(problem):
    job = problem.job
    trees = job.inputs, job.cotangents, problem.reference, problem.truth, problem.units, problem.view(problem.reference)
    arrays = [(name, y.dtype, y.shape, y.tobytes()) for tree in trees for name, y in flatten(tree).items()]
    return arrays, job.hints, job.shapes, job.options, job.layout


@pytest.mark.parametrize(
    ("what", "dtype"),
    [
        ("dense/matrix", "bfloat16"),
        ("dqn/small", "float32"),
        ("softmax_regression/table", "float64"),
        ("kmeans/blobs", "float32"),
    ],
)
def test_a_recalled_problem_is_the_posed_one_bit_for_bit(what, dtype, posings):
    assert contents(recall(what, dtype)) == contents(recall(what, dtype))
    assert len(posings) == 1


def test_other_conventions_data_or_code_are_posed_anew(posings, monkeypatch):
    recall("adam/defaults"), recall("adam/defaults", eps_before_correction=True)
    assert len(posings) == 2
    monkeypatch.setattr(remembered, "draw_job", lambda *given, draw=remembered.draw_job: draw(*given, seed=1))
    recall("adam/defaults")
    assert len(posings) == 3
    monkeypatch.setattr(caches, "_code", lambda: "code-" + "0" * 16)
    monkeypatch.setattr(caches, "_generation", caches._generation.__wrapped__)
    recall("adam/defaults")
    assert len(posings) == 4


def test_no_damage_changes_a_problem_and_the_entry_is_rebuilt(posings, tmp_path):
    right = contents(recall("dense/matrix"))
    (entry,) = tmp_path.glob("answers/*/*")
    whole, rng = entry.read_bytes(), np.random.default_rng(0)
    places = [*rng.integers(len(whole), size=30), *range(len(whole) - 600, len(whole), 3), *range(40)]
    for damaged in (b"", whole[:-100], *(whole[:i] + bytes([whole[i] ^ 9]) + whole[i + 1 :] for i in places)):
        entry.write_bytes(damaged)
        assert contents(recall("dense/matrix")) == right
    entry.write_bytes(b"")
    recall("dense/matrix")
    before = len(posings)
    recall("dense/matrix")
    assert len(posings) == before


def test_a_cache_that_cannot_be_written_costs_only_time(posings, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("REFBENCH_CACHE", str(tmp_path / "file"))
    assert contents(recall("dense/matrix")) == contents(recall("dense/matrix"))


def test_the_backend_runs_though_the_answer_is_cached(refbench_command, tmp_path):
    arguments, cache = (
        ("check", "linear_regression/large", "--backend=planted:as_told"),
        {"REFBENCH_CACHE": str(tmp_path)},
    )
    assert refbench_command(*arguments, env=cache).returncode == 0
    assert refbench_command(*arguments, env=cache | {"PLANTED_BIAS": "0.001"}).returncode == 1


def test_a_damaged_environment_is_filled_again(monkeypatch, tmp_path):
    monkeypatch.setenv("REFBENCH_CACHE", str(tmp_path))
    fills = []

    def folder():
        return _cached("key", lambda place: fills.append((place / "library").write_text("whole")))

    (folder() and folder() / "library").write_text("who")
    assert ((folder() / "library").read_text(), len(fills)) == ("whole", 2)
