import json
import math
from pathlib import Path

import pytest

from refbench.suite.reading import read_records
from refbench.suite.results import FORMAT_VERSION, Record, Run
from refbench.suite.usage import UsageError

WHERE = "nadam", "optimizers", "defaults", "ordinary", "jax", "native", "jit", "cpu", "float32"


def test_records_are_strict_json_whatever_they_hold(tmp_path):
    record = Record(*WHERE, "fail", 16, error=math.inf, resolution=math.nan, conventions={"momentum_decay": math.inf})
    Run.create(tmp_path, {}).add(record)
    stored = json.loads((tmp_path / "cells.jsonl").read_text(), parse_constant=pytest.fail)
    assert (stored["error"], stored["conventions"]) == (None, {"momentum_decay": "inf"})
    assert read_records(tmp_path / "cells.jsonl")[0].failed


def test_a_run_of_a_later_format_is_refused(tmp_path):
    Run.create(tmp_path, {"format": 2})
    with pytest.raises(UsageError, match="it has format 2"):
        Run.read(tmp_path)


@pytest.mark.parametrize("number", range(1, FORMAT_VERSION + 1))
def test_a_stored_run_of_each_format_opens_whole(number, refbench_command):
    folder = Path(__file__).parents[1] / "formats" / str(number)
    run, lines = Run.read(folder), (folder / "cells.jsonl").read_text("utf-8").splitlines()
    assert run.complete
    for record, line in zip(run.records, lines, strict=True):
        assert json.loads(line).items() <= vars(record).items()
    assert refbench_command("report", folder).returncode == refbench_command("compare", folder, folder).returncode == 0
