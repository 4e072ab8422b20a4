"""What can be tested of devices without a GPU."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import refbench
from refbench.adapters.backend import Backend, Entry
from refbench.adapters.host import HostRuntime
from refbench.suite.catalogue import find
from refbench.suite.judging.posing import draw_job
from refbench.suite.precision import PRECISIONS
from refbench.suite.running.execution import Executor
from refbench.suite.selection import Request, plan

TF32 = PRECISIONS["tf32"]
STRAY = """
import dataclasses
from refbench.adapters import jax as j, tensorflow as t
from refbench.adapters.backend import Entry

def on_first_tf(x):
    import tensorflow as tf
    with tf.device("CPU:0"):
        return tf.nn.relu(x)

def on_first_jax(x):
    import jax
    return jax.device_put(jax.nn.relu(x), jax.devices()[0])

def stray(backend, function):
    entries = {"relu": Entry(function)}
    return dataclasses.replace(backend, name="stray", entries=entries, modes=("eager",), gradients=False)

tensorflow, jax = stray(t.BACKEND, on_first_tf), stray(j.BACKEND, on_first_jax)
"""


@pytest.mark.parametrize("name", ["jax", "tensorflow"])
def test_results_must_lie_on_a_second_device_whose_memory_is_recorded(
    name, needs, refbench_command, tmp_path, monkeypatch
):
    needs(name)
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")  # without which TensorFlow keeps no account of a CPU's memory
    (tmp_path / "stray.py").write_text(STRAY)
    what = "relu/batch", "vae/small", "adam/defaults", "kmeans/blobs", "--dtype=float32", "--device=cpu:1", "--out=out"
    result = refbench_command("run", *what, f"--backend={name}", f"--backend=stray:{name}")
    (stray,) = (cell for cell in result.cells if cell["backend"] != name)
    assert (stray["status"], "not on the device under test" in stray["reason"]) == ("fail", True)
    own = {cell["task"]: cell for cell in result.cells if cell is not stray}
    assert {(cell["status"], cell["device"]) for cell in own.values()} == {("pass", "cpu:1")}
    size = draw_job(find("relu"), find("relu").workload, PRECISIONS["float32"])[0].inputs["x"].nbytes
    assert 2 * size <= own["relu"]["device_bytes"] <= 6 * size  # the output and the gradient


@pytest.mark.parametrize("onednn", ["0", "1"])
def test_tensorflow_is_timed_with_and_without_onednn(onednn, needs, refbench_command, monkeypatch):
    needs("tensorflow")
    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", onednn)
    (cell,) = refbench_command("run", "relu/batch", "--backend=tensorflow", "--dtype=float32", "--out=out").cells
    assert (cell["status"], cell["seconds"] > 0) == ("pass", True)


def test_a_torch_result_on_another_device_fails(needs):
    needs("torch")
    report = refbench.check("relu", lambda x: x.to("meta"), backend="torch", gradients=False, tiers="ordinary")
    assert (report.ok, "is on meta" in str(report)) == (False, True)


@pytest.mark.parametrize(
    ("device", "message"),
    [("xpu", "torch.xpu.is_available() is False"), ("cpu:3", "device_count() is 1"), ("cuda:x", "Unknown device")],
)
def test_torch_is_asked_for_its_other_devices(device, message, needs, refbench_command):
    needs("torch")
    result = refbench_command("check", "relu", "--backend=torch", f"--device={device}")
    assert (result.returncode, message in result.stderr) == (2, True)


def test_a_prepared_call_waits_for_the_results_that_it_made():
    waited = []
    runtime = type("Queued", (HostRuntime,), {"wait": lambda self, results: waited.append(results)})
    executor = Executor(Backend("queued", runtime, {"relu": Entry(lambda x: x.clip(0))}), "cpu", None)
    call = executor.prepare(draw_job(find("relu"), find("relu").workload, PRECISIONS["float32"])[0], "eager").call
    assert call() is waited[-1]


def test_nothing_is_left_running_when_a_jax_call_returns(needs):
    executor, task = Executor(needs("jax"), "cpu", None), find("dense")
    try:
        call = executor.prepare(draw_job(task, task.case("rows=4096"), PRECISIONS["float32"])[0], "jit").call
        assert call()["output"].is_ready()
    finally:
        executor.close()


def test_torch_synchronizes_any_device_but_the_cpu(needs, monkeypatch):
    runtime, calls = needs("torch").start("cpu", None), []
    monkeypatch.setattr(runtime._module, "synchronize", lambda: calls.append(runtime._kind))
    for runtime._kind in ("cpu", "cuda"):
        runtime.wait(None)
    assert calls == ["cuda"]


def test_tf32_is_planned_only_for_products_on_cuda_and_refused_elsewhere(needs, refbench_command):
    needs("torch")
    cells = plan(Request(["dense", "relu"], ["torch"], devices=["cpu", "cuda:1"], profile="full")).cells
    assert {(cell.task.name, cell.device) for cell in cells if cell.dtype == "tf32"} == {("dense", "cuda:1")}
    result = refbench_command("check", "dense/matrix", "--dtype=tf32", "--out=out")
    assert result.returncode == 2
    assert {(cell["status"], "TF32 needs" in cell["reason"]) for cell in result.cells} == {("unsupported", True)}


def test_tf32_keeps_ten_bits_and_float32s_range():
    x = np.array([1 + 2**-10, 1 + 2**-12, -1 - 3 * 2**-12, 2.0**100, np.inf, np.nan])
    np.testing.assert_array_equal(TF32.round(x), [1 + 2**-10, 1, -1 - 2**-10, 2.0**100, np.inf, np.nan])


def _attention(narrow):
    def attention(query, key, value):
        scores = narrow(query / np.float32(query.shape[3]) ** 0.5) @ narrow(key).swapaxes(2, 3)
        weights = np.exp(scores - scores.max(3, keepdims=True))
        return narrow(weights / weights.sum(3, keepdims=True)) @ narrow(value)

    return attention


def _cut(bits):
    """As tensor cores do, without rounding."""
    return lambda x: (np.ascontiguousarray(x).view(np.int32) >> 23 - bits << 23 - bits).view(np.float32)


def test_emulated_tf32_products_pass_as_tf32_alone():
    assert refbench.check("attention", _attention(_cut(10)), dtype="tf32").ok
    assert not refbench.check("attention", _attention(_cut(10)), dtype="float32").ok
    assert not refbench.check("attention", _attention(_cut(4)), dtype="tf32").ok


def test_the_gpu_script_needs_nothing_that_a_bare_gpu_image_lacks(needs, tmp_path):
    needs("torch"), needs("jax")
    for absent in ("tensorflow", "keras", "asv", "pooch", "plotly", "msgspec", "platformdirs", "distributed", "uv"):
        (tmp_path / f"{absent}.py").write_text("raise ImportError")
    script = Path(__file__).parents[2] / "benchmarks" / "gpu.py"
    variables = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, script, tmp_path / "runs", "cpu", "smoke"], env=variables, check=True)
    cells = map(json.loads, (tmp_path / "runs" / "smoke" / "cells.jsonl").read_text().splitlines())
    assert {cell["backend"] for cell in cells if cell["seconds"]} == {"torch", "jax"}


def test_torchs_switches_for_tf32_are_where_the_runtime_looks(needs):
    needs("torch")
    import torch

    public = torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn
    for kernel, switch in zip(("matmul", "conv", "rnn"), public, strict=True):
        before = torch._C._get_fp32_precision_getter("cuda", kernel)
        torch._C._set_fp32_precision_setter("cuda", kernel, "ieee")
        assert switch.fp32_precision == "ieee"
        torch._C._set_fp32_precision_setter("cuda", kernel, before)


def test_a_gpus_fault_excuses_nothing_on_a_cpu_and_is_not_said_to_be_avoided_there():
    request = Request(
        what=["lstm/batch", "char_rnn"], backends=["torch"], devices=["cpu", "cuda:1"], dtypes=["float32"]
    )
    cells = plan(request, everywhere=True).cells
    for faults in (lambda cell: cell.faults, lambda cell: cell.workarounds):
        assert {c.device for c in cells for f in faults(c) if f.name == "cudnn_approximates_tanh"} == {"cuda:1"}
