"""How much faster a repeated `refbench check` is than one with an empty cache.

Usage: python benchmarks/warm_over_cold.py ROUNDS [ARGUMENTS OF CHECK...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def main(rounds: int, arguments: list[str]) -> None:
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as folder:
            variables = os.environ | {"REFBENCH_CACHE": f"{folder}/cache", "TORCHINDUCTOR_CACHE_DIR": f"{folder}/torch"}
            times = []
            for name in ("cold", "warm"):
                command = [sys.executable, "-m", "refbench.suite", "check", *arguments, f"--out={folder}/{name}"]
                start = time.perf_counter()
                subprocess.run(command, env=variables, stdout=subprocess.DEVNULL, check=True)
                times.append(time.perf_counter() - start)
            size = sum(file.stat().st_size for file in Path(folder, "cache").rglob("*"))
            print(
                f"{times[0] / times[1]:.2f}x: {times[0]:.0f} s cold, {times[1]:.0f} s warm, {size / 1e6:.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
