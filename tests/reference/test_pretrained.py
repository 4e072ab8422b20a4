"""The wiring with published weights, against the publishers' own libraries, which are in the group `publishers`."""

import numpy as np
import pytest

from refbench import expected
from refbench.suite import pretrained
from refbench.suite.catalogue import find
from refbench.suite.datasets import MissingData
from refbench.suite.judging.posing import draw_job
from refbench.suite.precision import PRECISIONS
from refbench.suite.running.worker import Worker

pytestmark = pytest.mark.slow


def job_of(task, case):
    try:
        return draw_job(find(task), find(task).case(case), PRECISIONS["float32"])[0]
    except MissingData as missing:
        pytest.skip(str(missing))


@pytest.fixture(scope="module")
def distilgpt2():
    """The job, the publisher's model, and the tokens that it generates."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    job, model = (
        job_of("gpt", "distilgpt2"),
        transformers.GPT2LMHeadModel.from_pretrained(pretrained.DISTILGPT2, use_kernels=False).double(),
    )
    return job, model, model.generate(torch.tensor(job.inputs["x"]), max_new_tokens=16, do_sample=False)


def test_gpt_has_distilgpt2s_logits(distilgpt2):
    job, model, text = distilgpt2
    ours, theirs = (
        expected("gpt", job.inputs["weights"], text.numpy(), predict=True, heads=12)["logits"],
        model(text).logits,
    )
    print(f"largest difference {np.abs(ours - theirs.detach().numpy()).max():.1e}")
    np.testing.assert_allclose(ours, theirs.detach(), rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["numpy", "torch", "tensorflow", "jax"])
def test_greedy_generation_gives_distilgpt2s_text(distilgpt2, name, needs, tmp_path):
    (job, _, text), worker = distilgpt2, Worker(name, "cpu", 2, tmp_path / "log")
    try:
        tokens = worker.request("answer", job, needs(name).modes[0]).calls[0]["tokens"]
    finally:
        worker.close()
    print(repr(pretrained.distilgpt2_tokenizer().decode(tokens[0].tolist())))
    assert tokens.tolist() == text[:, -16:].tolist()


def test_resnet_has_resnet18s_logits():
    torch, timm = pytest.importorskip("torch"), pytest.importorskip("timm")
    job, model = job_of("resnet", "resnet18"), timm.create_model(f"hf_hub:{pretrained.RESNET18}", pretrained=True)
    theirs = model.double().eval()(torch.tensor(job.inputs["x"]).double().movedim(3, 1)).detach().numpy()
    ours = expected("resnet", **job.inputs, predict=True)
    print(f"largest difference {np.abs(ours - theirs).max():.1e}")
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-9)
