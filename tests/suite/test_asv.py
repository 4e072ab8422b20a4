"""The plugin leans on asv's private attributes, so asv is really run, in a scratch repository and home folder."""

import json
import math
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from refbench.suite.asv import series
from refbench.suite.asv.measuring import Measured
from refbench.suite.catalogue import catalogue, families
from refbench.suite.dashboard import history
from refbench.suite.results import Record

pytest.importorskip("asv")
ROOT = Path(__file__).parents[2]

# The scratch commits count time on a clock of their own, so that no load on this machine can move a series.
CLOCK = "return (now - start) / calls"


class Scratch:
    """A repository whose scikit-learn backend has planted entries, and whose frameworks are absent."""

    def __init__(self, home):
        self.home, self.path, self.commits = home, home / "clone", {}
        for folder in ("src", "reference", "adapters", "suite", ".ci"):
            ignored = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / folder, self.path / folder, symlinks=True, ignore=ignored)
        for name in ("asv.conf.json", ".gitignore"):
            shutil.copy(ROOT / name, self.path)
        for name in ("torch", "tensorflow", "jax"):
            self.edit(f"adapters/{name}/__init__.py", "packages={", 'packages={"absent": "absent", ')
        self.edit(
            "suite/running/serve.py", CLOCK, 'return {"numpy": 0.004, "sklearn": 0.004}[self._executor.backend.name]'
        )
        self.run("git", "init", "--initial-branch=main")

    def edit(self, file, old, new):
        text = (self.path / file).read_text()
        assert old in text
        (self.path / file).write_text(text.replace(old, new))

    def commit(self, name):
        date = f"2026-01-{len(self.commits) + 1:02}T12:00:00Z"
        self.run("git", "add", ".", ":!results")
        who = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        self.run("git", *who, "commit", "--allow-empty", "-m", name, GIT_COMMITTER_DATE=date, GIT_AUTHOR_DATE=date)
        self.commits[name] = self.run("git", "rev-parse", "HEAD").strip()

    def run(self, *command, status=0, **variables):
        variables = os.environ | {"HOME": str(self.home), "COLUMNS": "200"} | variables
        done = subprocess.run(
            command, cwd=self.path, env=variables, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout

    def asv(self, *arguments, **more):
        return self.run(sys.executable, "-m", "asv", *arguments, **more)

    def results(self, commit):
        (stored,) = (self.path / "results" / "asv").glob(f"*/{self.commits[commit][:8]}-*.json")
        return {name: row[0] for name, row in json.loads(stored.read_text())["results"].items()}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Six commits, measured as a range."""
    scratch = Scratch(tmp_path_factory.mktemp("asv"))
    scratch.commit("start")
    scratch.commit("nothing")
    scratch.edit("suite/running/serve.py", '"numpy": 0.004', '"numpy": 0.012')
    scratch.commit("slowdown")
    scratch.edit("suite/running/serve.py", '"sklearn": 0.004', '"sklearn": 0.001')
    scratch.commit("speed-up")
    scratch.edit("adapters/sklearn/native/linear.py", ".fit(x, y)", ".fit(x, y * 1.01)")
    scratch.commit("error")
    scratch.edit("adapters/sklearn/native/evaluation.py", "def regression_metrics(", "def regression_metrics(crash, ")
    scratch.commit("crash")
    scratch.asv(
        "run", "ALL", "--bench", "(sklearn|numpy).*float32", REFBENCH_ASV="linear_regression regression_metrics"
    )
    return scratch


EXPECTED = {
    ("linear_regression", "seconds_per_item", "numpy eager", "slowdown"),
    ("regression_metrics", "seconds_per_item", "numpy eager", "slowdown"),
    ("linear_regression", "error", "sklearn eager", "error"),
    ("linear_regression", "failure", "sklearn eager", "error"),
    ("linear_regression", "not_passed", "sklearn eager", "error"),
    ("regression_metrics", "not_passed", "sklearn eager", "crash"),
    ("regression_metrics", "failure", "sklearn eager", "crash"),
}


def test_asv_names_the_commit_of_each_planted_regression_and_not_the_speed_up(planted):
    planted.asv("publish")
    site, names = planted.path / ".asv" / "html", {commit: name for name, commit in planted.commits.items()}
    revisions = json.loads((site / "index.json").read_text())["revision_to_hash"]
    found = set()
    for name, *_, jumps in json.loads((site / "regressions.json").read_text())["regressions"]:
        _, task, metric = name.partition("(")[0].split(".")
        found |= {(task, metric[6:], name.split("'")[1], names[revisions[str(jump[1])]]) for jump in jumps}
    assert found == EXPECTED


def test_the_dashboard_names_the_same_commits(planted):
    names = {commit[:8]: name for name, commit in planted.commits.items()}
    steps = [step for each in history.read_history(planted.path / "results" / "asv") for step in each.regressions]
    assert {(s.series.task, s.series.metric, s.series.column, names[s.after.commit.name]) for s in steps} == EXPECTED
    assert json.loads((ROOT / "asv.conf.json").read_text())["regressions_thresholds"] == {".*": history.THRESHOLD}


def test_only_the_selection_is_measured_and_every_task_stays_listed(planted):
    results = planted.results("start")
    assert {name.split(".")[1] for name in results} == {"linear_regression", "regression_metrics"}
    # Two dtypes each for torch, tensorflow, jax, sklearn and numpy.
    assert results["tasks.linear_regression.track_seconds_per_item"][6] == pytest.approx(0.004 / 5000)
    assert 40 < results["tasks.linear_regression.track_quality"][6] < 70
    assert results["tasks.linear_regression.track_peak_memory"][6] >= 4e6
    assert math.isnan(planted.results("error")["tasks.linear_regression.track_seconds_per_item"][6])
    listed = json.loads((planted.path / "results" / "asv" / "benchmarks.json").read_text())
    for name, task in catalogue().items():
        assert {
            f"tasks.{name}.track_{metric}" for metric in ("seconds_per_item", "error", "failure", "peak_memory")
        } <= {*listed}
        assert (f"tasks.{name}.track_quality" in listed) == bool(task.quality or task.recipes)


def test_asv_compare_marks_the_slowdown(planted):
    shown = planted.asv("compare", "--only-changed", planted.commits["start"], planted.commits["speed-up"])
    marks = [[part.strip() for part in line.split("|")] for line in shown.splitlines() if "seconds_per_item" in line]
    assert sorted((row[1], float(row[4])) for row in marks) == [("+", 3)] * 2 + [("-", 0.25)] * 2


@pytest.mark.slow
def test_asv_continuous_and_find_see_the_error(planted):
    bench = "--bench", r"\.linear_regression\.track_error.*sklearn.*float32"
    assert "DECREASED" in planted.asv(
        "continuous", *bench, planted.commits["speed-up"], planted.commits["error"], status=1
    )
    found = planted.asv("find", "--skip-save", f"{planted.commits['start']}..main", bench[1])
    assert f"Greatest regression found: {planted.commits['error'][:8]}" in found


@pytest.mark.slow
def test_the_history_script_appends_and_a_backend_that_cannot_start_is_a_failure(tmp_path):
    scratch = Scratch(tmp_path)
    scratch.run("git", "init", "--bare", str(tmp_path / "origin"))
    scratch.run("git", "remote", "add", "origin", str(tmp_path / "origin"))
    for name in ("start", "broken"):
        scratch.commit(name)
        shutil.rmtree(scratch.path / "results", ignore_errors=True)
        scratch.run(".ci/append-history", sys.executable, "-m", "asv", REFBENCH_ASV="regression_metrics")
        scratch.edit("suite/running/serve.py", "backends.load(spec", "backends.load(spec + '?'")
    stored = scratch.run("git", "--git-dir", str(tmp_path / "origin"), "ls-tree", "-r", "--name-only", "history")
    assert all(commit[:8] in stored for commit in scratch.commits.values())
    assert [scratch.results(name)["tasks.regression_metrics.track_failure"][6] for name in scratch.commits] == [0, 1]


@pytest.mark.parametrize(
    ("bench", "variable", "tasks"),
    [
        (None, "", {name for name, task in catalogue().items() if task.headline}),
        (None, "*", {*catalogue()}),
        (None, "losses", {*families()["losses"]}),
        (["linear"], "", {*families()["linear"]}),
        (["track_error"], "relu mlp", {"relu", "mlp"}),
    ],
)
def test_a_family_or_the_whole_catalogue_can_be_selected(bench, variable, tasks, monkeypatch):
    from asv.benchmarks import Benchmarks

    from refbench.suite.asv import plugin

    listed = [
        {"name": f"tasks.{name}.track_error", "version": "", "params": [[*map(repr, axis)] for axis in each.params]}
        for name, each in series.benchmarks().items()
    ]
    configuration = type("Configuration", (), {"benchmark_dir": ""})
    monkeypatch.setattr(plugin, "_discover", lambda *given: Benchmarks(configuration, listed, given[4]))
    monkeypatch.setenv("REFBENCH_ASV", variable)
    monkeypatch.setenv(plugin.SELECTION, "")
    plugin.discover(None, None, None, None, bench)
    assert json.loads(os.environ[plugin.SELECTION])["versions"].keys() == tasks


@pytest.mark.parametrize("value", [math.inf, -math.inf, math.nan, 1e308])
def test_no_measurement_reaches_asv_as_anything_but_a_finite_number(value):
    where = "torch eager", "cpu", "float32"
    record = Record("ridge", "linear", "diabetes", "ordinary", "torch", "native", "eager", *where[1:], "fail", 16)
    wild = replace(
        record, error=value, samples=[value], items=1, quality=value, quality_metric="error", call_bytes=value
    )
    benchmark, cache = series.benchmarks()["ridge"](), Measured({("ridge", *where): [wild, record]})
    values = [
        getattr(benchmark, f"track_{name}")(cache, *where) for name in ("error", "failure", "quality", "peak_memory")
    ]
    assert all(1 <= each <= 1e12 for each in [*values, *benchmark.track_seconds_per_item(cache, *where)["samples"]])
