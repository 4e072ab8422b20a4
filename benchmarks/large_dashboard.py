"""What `report` and `compare` take for many cells, and a page to load and to filter in Chromium.

Usage: python benchmarks/large_dashboard.py [CELLS]. They are the published run's, copied to other modes and dtypes.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import count, islice, product
from pathlib import Path

from playwright.sync_api import sync_playwright

SOURCE = Path(__file__).parents[1] / "results" / "published" / "catalogue"


def main(size: int, folder: Path) -> None:
    cells = [json.loads(line) for line in (SOURCE / "cells.jsonl").read_text().splitlines()]
    copies = (
        cell | {"mode": f"mode{mode}", "dtype": dtype}
        for mode in count()
        for dtype, cell in product(("float32", "float64", "bfloat16", "float16"), cells)
    )
    (folder / "cells.jsonl").write_text("".join(json.dumps(cell) + "\n" for cell in islice(copies, size)))
    (folder / "run.json").write_text(json.dumps(json.loads((SOURCE / "run.json").read_text()) | {"cells": size}))
    for out, arguments in {"site": ["report", folder], "compared": ["compare", folder, folder]}.items():
        start, command = (
            time.perf_counter(),
            [sys.executable, "-m", "refbench.suite", *arguments, "--out", folder / out],
        )
        _, status, used = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        assert not status
        print(f"{arguments[0]} of {size:,} cells: {time.perf_counter() - start:.1f} s, {used.ru_maxrss / 1e3:.0f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for name in ("index", "speed", "faults"):
            start = time.perf_counter()
            page.goto((folder / "site" / f"{name}.html").as_uri())
            page.select_option("[name=dtype]", "float64")
            page.evaluate("new Promise(painted => requestAnimationFrame(() => setTimeout(painted)))")
            print(f"{name}: loaded, filtered and painted in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 30_000, Path(scratch))
