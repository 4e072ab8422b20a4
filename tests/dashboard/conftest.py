import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from refbench.suite.cli import main

RESULTS = Path(__file__).parents[2] / "results"


@pytest.fixture(scope="session")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """A tab that fails the test on a console error, a dialog, or a request for anything but a file."""
    context, complaints = browser.new_context(offline=True), []
    tab = context.new_page()
    tab.on("console", lambda message: complaints.append(message.text) if message.type in ("error", "warning") else None)
    tab.on("pageerror", lambda error: complaints.append(str(error)))
    tab.on("dialog", lambda dialog: (complaints.append("a dialog opened"), dialog.dismiss()))
    tab.on("requestfailed", lambda request: complaints.append(request.url))
    tab.on(
        "request",
        lambda request: None if request.url.startswith(("file:", "data:")) else complaints.append(request.url),
    )
    yield tab
    context.close()
    assert not complaints


@pytest.fixture(scope="session")
def report():
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["report", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


@pytest.fixture(scope="session")
def published(report, tmp_path_factory):
    """The site of the committed results."""
    site = tmp_path_factory.mktemp("site")
    report(
        *sorted(RESULTS.glob("published/*")),
        *sorted(RESULTS.glob("training/*")),
        "--history",
        RESULTS / "asv",
        "--out",
        site,
    )
    return site


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Writes a run whose cells differ from a timed pass of relu as given."""
    monkeypatch.chdir(tmp_path)

    def write(name, *cells, **changes):
        header = json.loads((RESULTS / "training" / "torch" / "run.json").read_text()) | {"cells": len(cells)} | changes
        usual = {"task": "relu", "family": "activations", "case": "batch", "tier": "ordinary", "backend": "torch"}
        usual |= {"kind": "native", "mode": "eager", "device": "cpu", "dtype": "float32", "status": "pass", "limit": 16}
        (tmp_path / name).mkdir()
        (tmp_path / name / "run.json").write_text(json.dumps(header))
        (tmp_path / name / "cells.jsonl").write_text(
            "".join(json.dumps(usual | {"error": 1.0} | c) + "\n" for c in cells)
        )
        return tmp_path / name

    return write


@pytest.fixture
def timed():
    return lambda seconds, spread=0.01: {
        "seconds": seconds,
        "items": 100,
        "samples": [seconds * (1 + spread * k) for k in range(-4, 5)],
    }
