import numpy as np
import pytest
from scipy import special

from refbench.suite import backends
from refbench.suite.catalogue import catalogue
from refbench.suite.judging.problem import Job
from refbench.suite.running.worker import Worker


@pytest.mark.parametrize("name", backends.BUILT_IN)
def test_every_entry_and_convention_belongs_to_a_task(name):
    backend = backends.load(name)
    assert backend.entries.keys() <= catalogue().keys()
    for task, options in backend.conventions.items():
        assert options.keys() <= catalogue()[task].defaults.keys()


@pytest.mark.parametrize("name", ["torch", "tensorflow", "jax"])
def test_worked_examples_hold_with_weights_set_by_hand(name, needs, tmp_path):
    needs(name)
    worker = Worker(name, "cpu", 1, tmp_path / "log")

    def output(task, **inputs):
        inputs = {key: np.array(value, np.float64) for key, value in inputs.items()}
        job = Job(
            task,
            "float64",
            inputs,
            {},
            cotangents={"output": np.ones_like(inputs["x"])},
            shapes={"output": inputs["x"].shape},
        )
        return worker.request("answer", job, "eager").calls[0]["output"]

    try:
        assert output("dense", x=[[1], [2]], weight=[[200]], bias=[100]).tolist() == [[300], [500]]
        x = np.arange(6.0)[:, None]
        unit = output("sigmoid", x=output("dense", x=x, weight=[[2]], bias=[-4.5]))
        np.testing.assert_allclose(unit, special.expit(2 * x - 4.5), rtol=1e-14)
    finally:
        worker.close()
