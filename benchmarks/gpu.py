"""Checks and times PyTorch and JAX on a GPU within eight minutes, from a checkout that is not installed.

Usage: python benchmarks/gpu.py DIR [DEVICE [STAGE...]]

Each stage is a run in DIR. One that outlasts its time is stopped, and stays an incomplete run. To see them, take DIR to
a machine where refbench is installed, and run `refbench report DIR/*`.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))

_FILLING = [
    "dense/rows=8192,width=4096,out=4096",
    "conv2d/batch=64,size=56x56,channels=64,out=64",
    "matmul/a=16x1024x1024,b=16x1024x1024",
]
STAGES: dict[str, tuple[float, dict[str, Any]]] = {
    "timed": (140, {"profile": "headline"}),
    "large": (260, {"what": [*_FILLING, "layer_norm/size_65536", "softmax/size_65536"], "dtypes": ["float32"]}),
    "tf32": (290, {"what": ["dense", "conv2d/batch", "attention/batch"], "dtypes": ["tf32"]}),
    "checked": (390, {"profile": "headline", "timed": False}),
    "tuned": (470, {"what": ["vae/large"], "dtypes": ["float32"], "modes": ["eager", "jit", "tuned"]}),
    "smoke": (470, {"what": ["relu/batch"], "dtypes": ["float32"]}),
}
"""The second by which each must end, and what it asks for. The last runs only if it is named."""


def stage(folder: Path, device: str, name: str) -> int:
    from refbench.suite import selection, terminal
    from refbench.suite.catalogue import catalogue
    from refbench.suite.running.runner import execute
    from refbench.suite.summary import Summary

    workloads = [f"{task.name}/{task.workload.name}" for task in catalogue().values() if task.headline]
    usual = {"backends": ["torch", "jax"], "devices": [device], "timed": True, "what": workloads * (name == "timed")}
    request = selection.Request(**usual | STAGES[name][1])
    with terminal.ProgressBar() as progress:
        summary = Summary.of(
            execute(selection.plan(request), folder / name, False, progress, 1 if request.timed else 4)
        )
    terminal.show(summary)
    return summary.exit_status(strict=False)


def main(folder: str, device: str = "cuda", *names: str) -> int:
    start, worst = time.monotonic(), 0
    with tempfile.TemporaryDirectory() as cache:
        for name in names or [*STAGES][:-1]:
            try:
                status = subprocess.run(
                    [sys.executable, __file__, "--stage", folder, device, name],
                    env={"REFBENCH_CACHE": cache, **os.environ},
                    timeout=STAGES[name][0] - (time.monotonic() - start),
                    check=False,
                ).returncode
            except subprocess.TimeoutExpired:
                print(f"{name} ran out of time, and is incomplete.")
                status = 1
            worst = max(worst, abs(status))
    return worst


if __name__ == "__main__":
    sys.exit(stage(Path(sys.argv[2]), *sys.argv[3:]) if sys.argv[1] == "--stage" else main(*sys.argv[1:]))
