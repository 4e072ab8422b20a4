import numpy as np
import pytest

from refbench.suite import datasets, machine
from refbench.suite.catalogue import find
from refbench.suite.judging.posing import draw_job
from refbench.suite.precision import PRECISIONS
from refbench.suite.running.worker import Worker


@pytest.mark.slow
@pytest.mark.parametrize("name", ["numpy", "sklearn", "torch", "tensorflow", "jax"])
def test_knn_and_kmeans_run_on_all_of_mnist_in_under_4_gb(name, needs, data_folder, tmp_path):
    data_folder("mnist")
    mode, worker = needs(name).modes[0], Worker(name, "cpu", machine.threads(), tmp_path / "log")
    jobs = (draw_job(find(task), find(task).case("mnist"), PRECISIONS["float32"])[0] for task in ("knn", "kmeans"))
    try:
        neighbours, clusters = (worker.request("answer", job, mode).calls[0] for job in jobs)
        peak = worker.request("peak_bytes")
    finally:
        worker.close()
    error = np.mean(neighbours["output"] != datasets.mnist().test_y)
    print(f"{name}: {peak / 1e9:.2f} GB, error {error:.2%}, inertia {clusters['inertia']:,.0f}")
    assert peak < 4e9
    assert error < 0.031
    assert clusters["inertia"] < 0.8 * datasets.mnist().x.var(0).sum() * 60000
