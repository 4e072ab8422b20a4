"""How often `refbench ab` and `asv continuous` raise a false alarm, and how often they find a planted slowdown.

Usage: python benchmarks/calibrate_ab.py FOLDER {idle,loaded} [ab] [asv]

A copy of refbench spins after each timed call, for a share of that call's time. On the second side that share is 10% in
a tenth of the cells, 5% in another tenth, and zero in the rest. The load takes one core, in bursts and pauses that each
last 0.3 s on average.
"""

import inspect
import json
import multiprocessing
import os
import random
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from refbench.suite.catalogue import catalogue, families

ROOT = Path(__file__).parents[1]
_BLOCKS = "activations", "layers", "losses", "optimizers"
FAMILIES = {"torch": _BLOCKS, "numpy": _BLOCKS, "jax": ("activations", "losses")}
"""JAX has fewer, since its processes differ so much that each cell takes five times as long."""
KEPT = "self._kept[mode] = prepared.call"
Key = tuple[str, str, str]


def share(task: str, backend: str, dtype: str) -> float:
    place = [*catalogue()].index(task) + 3 * (dtype == "float64") + {"torch": 0, "numpy": 1, "jax": 2}[backend]
    return {0: 0.1, 5: 0.05}.get(place % 10, 0.0)


def slowed(call: Callable[[], object], extra: float) -> Callable[[], None]:
    def run() -> None:
        start = time.perf_counter()
        call()
        end = start + (1 + extra) * (time.perf_counter() - start)
        while time.perf_counter() < end:
            pass

    return run


def planted(folder: Path) -> dict[str, str]:
    """Two commits. The slowdown is on in the second, unless PLANTED=0. Returns the variables to run them with."""
    for name in ("src", "reference", "adapters", "suite"):
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "asv.conf.json", folder)
    serve = folder / "suite" / "running" / "serve.py"
    source, extra = serve.read_text(), "share(job.task, self._executor.backend.name, job.dtype) * PLANTED"
    assert KEPT in source
    source = source.replace(KEPT, f"self._kept[mode] = slowed(prepared.call, {extra})")
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    for default in (0, 1):
        helpers = (
            f"from refbench.suite.catalogue import catalogue\nPLANTED = int(os.environ.get('PLANTED', {default}))\n"
            + "".join(map(inspect.getsource, (share, slowed)))
        )
        serve.write_text(source.replace("class Service:", helpers + "class Service:"))
        subprocess.run(["git", "add", "."], cwd=folder, check=True)
        subprocess.run(
            ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-qm", str(default)],
            cwd=folder,
            check=True,
        )
    return os.environ | {"PYTHONPATH": str(folder / "src"), "COLUMNS": "250"}


def by_ab(folder: Path, variables: dict[str, str]) -> dict[str, dict[Key, str]]:
    """One comparison for each set of families."""
    lines = []
    for index, chosen in enumerate(dict.fromkeys(FAMILIES.values())):
        cases = [f"{name}/{task.workload.name}" for family in chosen for name, task in families()[family].items()]
        flags = [*(f"--backend={name}" for name, own in FAMILIES.items() if own == chosen), f"--out=ab{index}"]
        command = [sys.executable, "-m", "refbench.suite", "ab", "PLANTED=0", "PLANTED=1", *cases, *flags]
        subprocess.run(command, cwd=folder, env=variables, stdout=subprocess.DEVNULL, check=False)
        lines += map(json.loads, (folder / f"ab{index}" / "comparison.jsonl").read_text().splitlines())
    return {"refbench ab": {(c["task"], c["backend"], c["dtype"]): c["verdict"] for c in lines if c["ratio"]}}


def by_asv(folder: Path, variables: dict[str, str]) -> dict[str, dict[Key, str]]:
    def asv(*arguments: str) -> str:
        command = [sys.executable, "-m", "asv", *arguments]
        return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False).stdout

    tasks = {
        backend: "|".join(name for family in own for name in families()[family]) for backend, own in FAMILIES.items()
    }
    asv(
        "continuous",
        "HEAD^",
        "HEAD",
        *(rf"--bench=\.({names})\.track_seconds.*{backend}" for backend, names in tasks.items()),
    )
    row = re.compile(r"^\| *([+-]?) *\|.*\| *~?[\d.]+ *\| tasks\.(\w+)\.track_seconds\w+\('(\w+) .*'(float\d+)'", re.M)
    return {
        f"asv continuous, factor {factor}": {
            (task, backend, dtype): {"+": "slower", "-": "faster"}.get(mark, "same")
            for mark, task, backend, dtype in row.findall(asv("compare", "--factor", factor, "HEAD^", "HEAD"))
        }
        for factor in ("1.1", "1.05")
    }


def load() -> None:
    rng = random.Random(0)
    while True:
        time.sleep(rng.expovariate(1 / 0.3))
        end = time.perf_counter() + rng.expovariate(1 / 0.3)
        while time.perf_counter() < end:
            pass


def main(folder: Path, condition: str, tools: list[str]) -> None:
    variables = planted(folder)
    if condition == "loaded":
        multiprocessing.Process(target=load, daemon=True).start()
    for tool in tools:
        start = time.perf_counter()
        for name, verdicts in {"ab": by_ab, "asv": by_asv}[tool](folder, variables).items():
            print(f"{name}, {condition}, {time.perf_counter() - start:.0f} s")
            for extra in (0.0, 0.05, 0.1):
                found = Counter(verdict for key, verdict in verdicts.items() if share(*key) == extra)
                print(f"  planted {extra:.0%}, {found.total()} cells: {dict(found)}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2], sys.argv[3:] or ["ab", "asv"])
