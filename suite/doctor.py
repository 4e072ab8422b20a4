"""What `refbench doctor` prints. Each backend is really started on each device, as a run would start it."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from refbench.adapters.backend import Unsupported
from refbench.suite import backends, machine
from refbench.suite.running.worker import Crash, Worker
from refbench.suite.terminal import console, table


def examine() -> None:
    output, about = console(), machine.describe()
    output.print("{processor}, {threads} threads, {memory_gb} GB, {system}, Python {python}".format(**about))
    commands = {
        name: backends.install_command(backends.load(name)) for name in [*backends.BUILT_IN, *backends.installed()]
    }
    pairs = [(name, device) for name, command in commands.items() if not command for device in backends.DEVICES]
    with console(stderr=True).status("starting the backends"), ThreadPoolExecutor(machine.threads()) as pool:
        outcomes = dict(zip(pairs, pool.map(lambda pair: _try(*pair), pairs), strict=True))

    found, advice = table("backend", "versions", *backends.DEVICES), []
    for name, command in commands.items():
        if command:
            found.add_row(name, "not installed")
            advice.append(f"To add {name}: {command}")
            continue
        tried = [outcomes[name, device] for device in backends.DEVICES]
        versions = ", ".join(f"{package} {number}" for package, number in tried[0].get("versions", {}).items())
        found.add_row(name, versions, *("yes" if o["device"] == "cpu" else o["device"] for o in tried))
        advice += {f"{name} does not start: {outcome['error']}" for outcome in tried if "error" in outcome}
    output.print(found)
    folder = os.environ.get("REFBENCH_DATA")
    if folder and not Path(folder).expanduser().is_dir():
        advice.append(f"REFBENCH_DATA is {folder}, which is not a folder.")
    output.print(f"Larger data sets are {f'read from {folder}' if folder else 'downloaded when first needed'}.")
    output.print("\n".join(advice) or "Nothing is missing. Next: refbench run")


def _try(name: str, device: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        worker = Worker(name, device, machine.threads(), Path(folder, "log"))
        try:
            return worker.start()
        except Unsupported:
            return {"device": "no"}
        except Crash as crash:
            return {"device": "broken", "error": str(crash)}
        finally:
            worker.close()
