"""Backends that misbehave on purpose. Each implements `linear_regression` and `knn` in NumPy, and spoils the first."""

import ctypes
import itertools
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from refbench.adapters.backend import Backend, Entry
from refbench.adapters.host import HostRuntime


def least_squares(x, y, *, fit_intercept):
    wide = x.astype(np.float64)
    mean = wide.mean(0) * fit_intercept
    design = np.column_stack([wide - mean, np.full(len(x), float(fit_intercept))])
    solution = np.linalg.lstsq(design, y.astype(np.float64))[0]
    return {"coef": solution[:-1].astype(x.dtype), "intercept": x.dtype.type(solution[-1] - mean @ solution[:-1])}


def nearest(x, y, queries, *, k):
    targets = y[np.argsort([np.linalg.norm(x - query, axis=1) for query in queries])[:, :k]]
    return targets.mean(1) if y.dtype.kind == "f" else np.array([np.bincount(row).argmax() for row in targets])


def _backend(name, function):
    return Backend(name, HostRuntime, {"linear_regression": Entry(function), "knn": Entry(nearest)}, gradients=False)


def _biased(x, y, *, fit_intercept):
    return least_squares(x, y * x.dtype.type(1.001), fit_intercept=fit_intercept)


def _raising(x, y, *, fit_intercept):
    raise RuntimeError("<script>alert(1)</script> [/bold] out of cheese")


def _dying(x, y, *, fit_intercept):
    os._exit(7)


def _hanging(x, y, *, fit_intercept):
    time.sleep(600)


def _altering(x, y, *, fit_intercept):
    fitted = least_squares(x, y, fit_intercept=fit_intercept)
    x[0, 0] += 1
    return fitted


def _noisy(x, y, *, fit_intercept):
    print("chatter")
    os.write(1, b"chatter from C\n")
    return least_squares(x, y, fit_intercept=fit_intercept)


_calls = []


def _right_only_once(x, y, *, fit_intercept):
    _calls.append(None)
    return (least_squares if len(_calls) % 2 else _biased)(x, y, fit_intercept=fit_intercept)


honest = _backend("honest", least_squares)
biased = _backend("biased", _biased)
raising = _backend("raising", _raising)
dying = _backend("dying", _dying)
hanging = _backend("hanging", _hanging)
altering = _backend("altering", _altering)
noisy = _backend("noisy", _noisy)
right_only_once = _backend("right_only_once", _right_only_once)
optionless = _backend("optionless", lambda x, y: least_squares(x, y, fit_intercept=True))
marked_up = _backend("<img src=x onerror=alert(1)>[/bold]", least_squares)
absent = Backend("absent", HostRuntime, honest.entries, packages={"no_such_module": "no-such-package"})


def _as_told(x, y, *, fit_intercept):
    """It depends on the environment, as a framework depends on its release."""
    time.sleep(float(os.environ.get("PLANTED_SECONDS", 0)))
    if os.environ.get("PLANTED_LOG"):
        with Path(os.environ["PLANTED_LOG"]).open("a") as log:
            print(os.getpid(), sys.prefix, os.environ["OMP_NUM_THREADS"], file=log)
    if os.environ.get("PLANTED_LEAK"):
        raise OSError(f"{Path.home()}/file with {os.environ['PLANTED_LEAK']}")
    return least_squares(x, y * x.dtype.type(1 + float(os.environ.get("PLANTED_BIAS", 0))), fit_intercept=fit_intercept)


as_told = _backend("as_told", _as_told)


def _segfaulting(x, y, *, fit_intercept):
    ctypes.string_at(0)


def _hanging_in_c(x, y, *, fit_intercept):
    """It holds the interpreter's lock, and has started a helper."""
    helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    Path("pids.new").write_text(f"{os.getpid()} {helper.pid}")
    Path("pids.new").replace("pids")
    ctypes.PyDLL(None).sleep(600)


def _flooding(x, y, *, fit_intercept):
    while True:
        os.write(1, b"chatter\n" * 10_000)


def _hoarding(x, y, *, fit_intercept):
    hoard = [np.ones(10**7) for _ in range(8)]
    time.sleep(600)
    return hoard


def _leaking(x, y, *, fit_intercept):
    _calls.append(np.ones(10**7))
    return least_squares(x, y, fit_intercept=fit_intercept)


def _waiting(x, y, *, fit_intercept):
    """Until there is a file named go."""
    Path("pids.new").write_text(f"{os.getpid()} {os.getppid()}")
    Path("pids.new").replace("pids")
    while not Path("go").exists():
        time.sleep(0.02)
    return least_squares(x, y, fit_intercept=fit_intercept)


segfaulting = _backend("segfaulting", _segfaulting)
hanging_in_c = _backend("hanging_in_c", _hanging_in_c)
flooding = _backend("flooding", _flooding)
hoarding = _backend("hoarding", _hoarding)
leaking = _backend("leaking", _leaking)
waiting = _backend("waiting", _waiting)


class _Fragile(HostRuntime):
    """In the mode of that name, it dies once the check is over."""

    def compile(self, function, mode):
        calls = itertools.count()
        return lambda inputs: os._exit(7) if mode == "fragile" and next(calls) > 3 else function(inputs)


class _Upgraded(HostRuntime):
    def device_name(self):
        name = "new" if Path("started").exists() else "old"
        Path("started").touch()
        return name


def _clocked(function):
    def call(x):
        with Path(os.environ["PLANTED_CLOCK"]).open("a") as log:
            print(id(function), file=log)
        time.sleep(0.05)
        return function(x)

    return Entry(call)


two_modes = replace(honest, name="two_modes", runtime=_Fragile, modes=("eager", "fragile"))
upgraded = replace(dying, name="upgraded", runtime=_Upgraded)
clocked = replace(honest, name="clocked", entries={"relu": _clocked(lambda x: x.clip(0)), "tanh": _clocked(np.tanh)})
