"""What `refbench report` reads and writes."""

import csv
import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from refbench.suite import privacy
from refbench.suite.catalogue import catalogue
from refbench.suite.dashboard.sources import reference_source


def test_downloads_hold_every_cell_and_no_formula(stored, timed, report):
    formula = '=HYPERLINK("x");=1+1'
    report(
        stored("run", timed(1e-3), {"backend": formula, "status": "crash", "reason": "@SUM(A1)", "quality": -1.5}),
        "--out",
        "site",
    )
    with Path("site/cells.csv").open(newline="", encoding="utf-8") as file:
        odd, plain = csv.DictReader(file)
    assert (odd["backend"], odd["reason"], odd["quality"]) == ("'=HYPERLINK(\"x\");'=1+1", "'@SUM(A1)", "-1.5")
    assert [float(plain[name]) for name in ("seconds_low", "seconds", "seconds_high")] == pytest.approx(
        [0.97e-3, 1e-3, 1.03e-3]
    )
    (run,) = json.loads(Path("site/cells.json").read_text())["runs"]
    assert [record["backend"] for record in run["records"]] == [formula, "torch"]


def test_markup_in_the_summary_stays_text(stored, report):
    message = "<b>x</b> | [a](https://example.invalid) `c` **d** _e_\n# f @someone layer_norm &amp;"
    report(stored("run", {"backend": "![i](j)", "status": "crash", "reason": message}), "--out", "site")
    text = Path("site/summary.md").read_text("utf-8")
    cells = [t for t in MarkdownIt().enable("table").parse(text) if t.type == "inline" and t.level > 2]
    assert {child.type for cell in cells for child in cell.children} == {"text"}
    shown = ["".join(child.content for child in cell.children).replace("\u2060", "") for cell in cells]
    assert " ".join(message.split()) in shown
    assert "@someone" not in text


def test_no_published_file_names_a_person_or_a_secret(stored, report, monkeypatch):
    secrets = {
        "SERVICE_TOKEN": "hunter-two",
        "INNOCENT": "a81kd93ms0x7q",
        "LOGNAME": "quorra",
        "HOME": "/srv/people/q7",
    }
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    privacy._own.cache_clear()
    elsewhere = r"/home/wendolyn/x.py C:\Users\Zed Z\x.py /Users/yvaine https://me:pw1@example.invalid/a"
    reason = f"OSError: {' '.join(secrets.values())} {elsewhere}"
    run = stored(
        "quorra-run", {"status": "crash", "reason": reason}, settings={"backends": [], "what": ["/home/wendolyn"]}
    )
    report(run, "--out", "site")
    privacy._own.cache_clear()
    text = "".join(path.read_text("utf-8") for path in Path("site").rglob("*.*") if path.name != "plotly.min.js")
    assert "OSError" in text
    assert not [
        word for word in (*secrets.values(), "wendolyn", "Zed", "yvaine", "pw1", str(run.parent)) if word in text
    ]


def test_a_site_replaces_its_own_files_and_no_others(stored, report):
    first, second = stored("first", {}), stored("second", {"task": "gelu"})
    report(first, "--out", "site")
    Path("site/notes.html").write_text("mine")
    report(second, "--out", "site")
    assert [path.name for path in Path("site/tasks").iterdir()] == ["gelu.html"]
    assert Path("site/notes.html").read_text() == "mine"
    Path("blog").mkdir()
    Path("blog/index.html").write_text("mine")
    assert "index.html is not refbench's" in report(first, "--out", "blog", status=2)
    assert [path.read_text() for path in Path("blog").iterdir()] == ["mine"]


def test_an_unfinished_run_says_so_everywhere(stored, report):
    run = stored("run", {}, {"task": "gelu"})
    (run / "cells.jsonl").write_bytes((run / "cells.jsonl").read_bytes()[:-20])
    report(run, "--out", "site")
    for name in ("index.html", "tasks/relu.html", "summary.md"):
        assert "1 of 2 cells" in Path("site", name).read_text("utf-8")


def test_a_run_saved_on_windows_reads_the_same(stored, report):
    run = stored("run", {}, {"task": "gelu"})
    report(run, "--out", "clean")
    for file in run.iterdir():
        file.write_bytes(file.read_text().strip().replace("\n", "\r\n").encode("utf-8-sig"))
    report(run, "--out", "saved")
    assert Path("saved/cells.json").read_text() == Path("clean/cells.json").read_text()


@pytest.mark.parametrize(
    ("cell", "complaint"),
    [
        ({"status": "fine"}, "status"),
        ({"case": "other", "seconds": "fast"}, "seconds"),
        ({"case": "other", "seconds": 0}, "seconds must be positive"),
        ({"case": "other", "curve": [{}]}, "step"),
        ({}, "the same cell"),
    ],
)
def test_a_damaged_cell_is_refused_by_its_line(stored, report, cell, complaint):
    output = report(stored("run", {}, cell), "--out", "site", status=2)
    assert "cells.jsonl, line 2" in output
    assert complaint in output
    assert not Path("site").exists()


def test_speeds_of_different_machines_are_not_compared(stored, timed, report):
    first = stored("first", timed(1e-3))
    machine = json.loads((first / "run.json").read_text())["machine"] | {"processor": "another"}
    report(first, stored("second", timed(9e-3), machine=machine), "--out", "site")
    summary = Path("site/summary.md").read_text("utf-8")
    assert "different machines" in summary
    assert "slower" not in summary


def test_every_task_has_the_source_of_its_own_formula():
    for name, task in catalogue().items():
        assert reference_source(task)[0].startswith(f"def {name}("), name
