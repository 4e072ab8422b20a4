"""The stopping rule on simulated times, what counts as a change, and how sides are written."""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from refbench.suite.comparing.bisection import search
from refbench.suite.comparing.changes import Change
from refbench.suite.comparing.sequential import LEAST, LOOKS, RISK, by_ranks, decide
from refbench.suite.comparing.sides import Side
from refbench.suite.results import Record
from refbench.suite.speeds import MARGIN
from refbench.suite.usage import UsageError

PASS = Record("relu", "activations", "batch", "ordinary", "torch", "native", "eager", "cpu", "float32", "pass", 16)


def verdicts(ratio, spread, cells, trials=1000):
    draws = np.random.default_rng(0).normal(np.log(ratio), spread, (trials, LOOKS[-1])).tolist()
    return [next(filter(None, (decide(logs[:n], cells) for n in range(1, len(logs) + 1)))) for logs in draws]


@pytest.mark.parametrize("spread", [0.02, 0.1])
def test_at_its_boundaries_the_rule_errs_no_more_than_it_says_despite_looking_again_and_again(spread):
    assert Counter(found.verdict for found in verdicts(LEAST, spread, 1))["slower"] <= 1000 * RISK * len(LOOKS) / 2
    assert Counter(found.verdict for found in verdicts(LEAST, spread, 50))["slower"] <= 2
    assert Counter(found.verdict for found in verdicts(MARGIN, spread, 50))["same"] <= 1000 * RISK * len(LOOKS)


def test_clear_cases_stop_early_and_noisy_ones_stay_unsure():
    for ratio, spread, verdict, pairs in (
        (1, 0.005, "same", 6),
        (2, 0.02, "slower", 6),
        (0.5, 0.02, "faster", 6),
        (1.03, 0.5, "unsure", 40),
    ):
        assert {(found.verdict, found.pairs) for found in verdicts(ratio, spread, 50, 50)} == {(verdict, pairs)}


@pytest.mark.parametrize(
    ("before", "after", "outcome", "regressed"),
    [
        ("pass", "fail", "new failure", True),
        ("pass", "known", "new failure", True),
        ("known", "fail", "new failure", True),
        ("fail", "crash", "new failure", True),
        ("unsupported", "crash", "new failure", True),
        ("pass", "unsupported", "no longer judged", True),
        ("fail", "fail", "unchanged", False),
        ("known", "pass", "fixed", False),
        ("crash", "known", "changed", False),
    ],
)
def test_what_a_change_of_status_means(before, after, outcome, regressed):
    change = Change(replace(PASS, status=before), replace(PASS, status=after))
    assert (change.outcome, change.regressed) == (outcome, regressed)


@pytest.mark.parametrize(
    ("text", "side"),
    [
        (".", Side()),
        (sys.executable, Side(sys.executable)),
        (
            "torch==2.13.0 'jax[cpu]>=0.8' FLAGS='--a=1 --b'",
            Side(None, ("torch==2.13.0", "jax[cpu]>=0.8"), {"FLAGS": "--a=1 --b"}),
        ),
        (f"HOME=/a/b {sys.prefix}", Side(f"{sys.prefix}/bin/python", (), {"HOME": "/a/b"})),
    ],
)
def test_a_side_is_read_as_a_shell_would(text, side):
    assert Side.parse(text) == side


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("torch=2.13.0", "write torch==2.13.0"),
        ("torch=2.9.0rc1+cpu", "write torch=="),
        (" ", "is empty"),
        ("/no/such/python", "There is no"),
        ("--index-url x", "no interpreter"),
        ("'torch", "Cannot read"),
        ("OMP_NUM_THREADS=0", "above zero"),
    ],
)
def test_a_mistyped_side_is_refused(text, message):
    with pytest.raises(UsageError, match=message):
        Side.parse(text)


def test_a_label_has_no_secret():
    assert (
        Side.parse("API_KEY=hunter2 MODE=fast 'x @ https://me:pw@example.invalid/x.whl?token=abc'").label
        == "x @ x.whl API_KEY=… MODE=fast"
    )


@pytest.mark.parametrize("broken", [set(), {"8"}, {"4", "5"}, {*map(str, range(1, 16))}])
def test_bisection_finds_each_cells_release_and_names_those_that_it_could_not_judge(broken):
    versions, turns, tried = [*map(str, range(17))], {"early": 5, "late": 13, "also late": 13}, []

    def judge(version, changes):
        tried.append(version)
        return {} if version in broken else {c.cell.key: int(version) >= turns[c.cell.case] for c in changes}

    found = list(search(versions, [Change(PASS, replace(PASS, case=case)) for case in turns], judge))
    assert sorted(change.cell.case for turn in found for change in turn.changes) == sorted(turns)
    for turn in found:
        assert all(int(turn.last_good) < turns[change.cell.case] <= int(turn.first_bad) for change in turn.changes)
        assert turn.between == versions[int(turn.last_good) + 1 : int(turn.first_bad)]
        assert {*turn.between} <= broken
    assert len({*tried} - broken) <= 8


def test_ranks_see_a_slowdown_through_stalled_processes_and_invent_none():
    rng = np.random.default_rng(0)

    def verdicts(factor):
        times = np.exp(rng.normal(0, 0.02, (300, 2, 40))) * np.where(rng.random((300, 2, 40)) < 0.08, 20, 1)
        return [found.verdict for a, b in times if (found := by_ranks(a, factor * b, 200))]

    assert verdicts(1) == []
    assert verdicts(1.1).count("slower") > 270
    assert set(verdicts(1 / 1.1)) == {"faster"}
