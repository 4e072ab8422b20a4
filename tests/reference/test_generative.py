"""Shared wiring cannot show its own mistakes, so each generative model is written again with torch's own parts."""

import numpy as np
import pytest
from scipy import linalg

from refbench import expected
from refbench.reference.models.iterative import signal_shares
from refbench.reference.models.network import row
from refbench.suite import datasets
from refbench.suite.cases import Draw
from refbench.suite.catalogue import find
from refbench.suite.networks import generating
from refbench.suite.precision import FLOAT64

torch = pytest.importorskip("torch")
F, D = torch.nn.functional, torch.distributions


class Step:
    """A case's first step: its arrays as tensors, with channels first, and the reference's results."""

    def __init__(self, task, case="small"):
        given = find(task).case(case).build(Draw(np.random.default_rng(0), FLOAT64))
        self.results = row(expected(task, **given, **find(task).case(case).options), 0)
        self.w = {name: torch.tensor(weight, requires_grad=True) for name, weight in given["weights"].items()}
        self.x, self.noise = (tensors(row(given.get(name), 0)) for name in ("x", "noise"))

    def dense(self, name, x):
        return F.linear(x, self.w[f"{name}_weight"].T, self.w.get(f"{name}_bias"))

    def mlp(self, prefix, x, count=2, activation=F.silu):
        for index in range(count):
            x = self.dense(f"{prefix}{index}", activation(x) if index else x)
        return x

    def conv(self, name, x, stride=1):
        kernel = self.w[f"{name}_weight"].permute(3, 2, 0, 1)
        return F.conv2d(x, kernel, self.w[f"{name}_bias"], stride, (kernel.shape[2] - 1) // 2)

    def assert_descends(self, *parts):
        """Each part is a loss, and the first letters of the weights that it trains."""
        assert sum(loss.item() for loss, _ in parts) == pytest.approx(self.results["loss"], abs=1e-10)
        for name, leaf in self.w.items():
            loss = next(loss for loss, prefixes in parts if name.startswith(prefixes))
            (gradient,) = torch.autograd.grad(loss, leaf, retain_graph=True, materialize_grads=True)
            np.testing.assert_allclose(gradient, self.results["gradient"][name], rtol=0, atol=1e-10, err_msg=name)

    def assert_contests(self, critic, real, fake, critics):
        fooled = critic(fake)
        self.assert_descends(
            (F.softplus(-critic(real)).mean() + F.softplus(fooled).mean(), critics), (F.softplus(-fooled).mean(), "")
        )

    def minibatch_verdict(self, h):
        deviation = (h.var(0, correction=0) + 1e-4).sqrt().mean().expand(len(h), 1)
        return self.dense("verdict", leaky(self.dense("hidden", torch.cat([flat(h), deviation], 1))))


def tensors(tree):
    if isinstance(tree, dict) or tree is None:
        return tree and {name: tensors(part) for name, part in tree.items()}
    return torch.tensor(tree).permute(0, 3, 1, 2) if np.ndim(tree) == 4 else torch.tensor(tree)


def leaky(x):
    return F.leaky_relu(x, 0.25)


def flat(x):
    return x.permute(0, 2, 3, 1).flatten(1)


def unit(x, axis=1):
    return x * (x.square().mean(axis, keepdim=True) + 1e-8).rsqrt()


def test_a_tied_autoencoder():
    s = Step("autoencoder", "tied")
    hidden = F.silu(F.linear(s.mlp("encoder", s.x), s.w["encoder1_weight"], s.w["decoder1_bias"]))
    s.assert_descends((F.mse_loss(F.linear(hidden, s.w["encoder0_weight"], s.w["decoder0_bias"]), s.x), ""))


def test_a_convolutional_autoencoder():
    s = Step("autoencoder", "convolutional")
    y = s.conv("encoder1", F.silu(s.conv("encoder0", s.x, 2)), 2)
    for name, after in (("decoder1", F.silu), ("decoder0", torch.clone)):
        y = after(F.conv_transpose2d(y, s.w[f"{name}_weight"].permute(3, 2, 0, 1), s.w[f"{name}_bias"], 2, 1))
    s.assert_descends((F.mse_loss(y, s.x), ""))


def test_greedy_pretraining_moves_one_pair_of_layers_at_a_time():
    given = find("autoencoder").case("greedy").build(Draw(np.random.default_rng(0), FLOAT64))
    for name, updates in expected("autoencoder", **given)["update"].items():
        assert [bool(update.any()) for update in updates] == ["0" in name] * 2 + ["1" in name] * 2 + [True]


@pytest.mark.parametrize("case", ["small", "dropout"])
def test_a_denoising_autoencoder(case):
    s = Step("denoising_autoencoder", case)
    code = s.mlp("encoder", s.x + 0.3 * s.noise if case == "small" else s.x.masked_fill(~s.noise, 0) / 0.7)
    s.assert_descends((F.mse_loss(s.dense("decoder0", F.silu(s.dense("decoder1", code))), s.x), ""))


@pytest.mark.parametrize("case", ["small", "l1"])
def test_a_sparse_autoencoder(case):
    s = Step("sparse_autoencoder", case)
    code = s.dense("encoder0", s.x).sigmoid()
    wanted = D.Bernoulli(torch.tensor(0.1, dtype=torch.float64))
    penalty = code.abs() if case == "l1" else D.kl_divergence(wanted, D.Bernoulli(code.mean(0)))
    s.assert_descends((F.mse_loss(s.dense("decoder0", code), s.x) + 0.5 * penalty.mean(), ""))


def test_the_vae_descends_the_evidence_lower_bound():
    s = Step("vae")
    mean, log_variance = s.mlp("encoder", s.x).chunk(2, 1)
    posterior = D.Normal(mean, (log_variance / 2).exp())
    fit = D.Normal(s.mlp("decoder", mean + posterior.scale * s.noise), 0.3).log_prob(s.x).sum(1)
    s.assert_descends(((D.kl_divergence(posterior, D.Normal(0 * mean, 1)).sum(1) - fit).mean(), ""))


@pytest.mark.parametrize(("case", "rows"), [("small", 8), ("packed", 4)])
def test_a_gan(case, rows):
    s = Step("gan", case)
    real, fake = s.x.reshape(rows, -1), s.mlp("generator", s.noise).reshape(rows, -1)
    s.assert_contests(lambda x: s.mlp("critic", x, activation=leaky), real, fake, "critic")


def test_a_dcgan():
    s = Step("dcgan")
    y = s.dense("seed", s.noise).reshape(8, 2, 2, -1).permute(0, 3, 1, 2)
    for name in ("grow0", "grow1"):
        y = F.batch_norm(y, None, None, s.w[f"{name}_scale"], s.w[f"{name}_shift"], training=True).relu()
        y = F.conv_transpose2d(y, s.w[f"{name}_weight"].permute(3, 2, 0, 1), None, 2, 1)

    def critic(x):
        return s.dense("verdict", flat(leaky(s.conv("critic1", leaky(s.conv("critic0", x, 2)), 2))))

    s.assert_contests(critic, s.x, (y + s.w["image_bias"]).tanh(), ("critic", "verdict"))


def test_a_progressive_gan():
    s = Step("progressive_gan")
    fade, larger = s.noise["fade"], torch.nn.Upsample(scale_factor=2)
    coarse = unit(leaky(s.dense("seed", unit(s.noise["latent"]))).reshape(8, 4, 4, -1).permute(0, 3, 1, 2))
    fake = larger(s.conv("coarse_image", coarse)).lerp(
        s.conv("fine_image", unit(leaky(s.conv("refine", larger(coarse))))), fade
    )

    def critic(x):
        old, new = leaky(s.conv("coarse_critic", F.avg_pool2d(x, 2))), F.avg_pool2d(leaky(s.conv("fine_critic", x)), 2)
        return s.minibatch_verdict(old.lerp(new, fade))

    s.assert_contests(
        critic,
        larger(F.avg_pool2d(s.x, 2)).lerp(s.x, fade),
        fake,
        ("coarse_critic", "fine_critic", "hidden", "verdict"),
    )


def test_a_stylegan():
    s = Step("stylegan")
    styles = s.dense("mapping1", F.silu(s.dense("mapping0", unit(s.noise["latent"], 2)) / 32)) / 32
    y = s.w["constant"].permute(0, 3, 1, 2).expand(8, -1, -1, -1)
    for index, size in enumerate((4, 4, 8)):
        y = (
            s.conv(f"layer{index}", F.interpolate(y, size))
            + s.w[f"layer{index}_grain"][:, None, None] * s.noise[f"grain{index}"]
        )
        scale, shift = s.dense(f"style{index}", styles[:, index])[..., None, None].chunk(2, 1)
        y = (1 + scale) * F.instance_norm(leaky(y)) + shift
    s.assert_contests(
        lambda x: s.minibatch_verdict(leaky(s.conv("critic", x, 2))),
        s.x,
        s.conv("image", y),
        ("critic", "hidden", "verdict"),
    )


def test_an_energy_model():
    s = Step("energy_model")

    def energy(x):
        return s.mlp("energy", x, 3)[:, 0] + x.square().sum(1) / 2

    y, *draws = s.noise.unbind(1)
    for draw in draws:
        (slope,) = torch.autograd.grad(energy(y.requires_grad_()).sum(), y)
        y = (y - 0.1 * slope + 0.002**0.5 * draw).detach()
    s.assert_descends((energy(s.x).mean() - energy(y).mean(), ""))


def test_langevin_sampling_of_the_bare_quadratic_has_the_temperature_as_its_variance():
    weights = {"energy0_weight": np.zeros((50, 1))}
    samples = expected(
        "energy_model",
        weights,
        np.random.default_rng(0).normal(size=(200, 301, 50)),
        predict=True,
        step=0.02,
        temperature=0.3,
    )
    assert samples.var() == pytest.approx(0.3, rel=0.05)


def noise_loss(s, x):
    level, draw = s.noise["level"], s.noise["draw"]
    share = torch.tensor(signal_shares(6), dtype=torch.float64)[level + 1, None]
    noised = share.sqrt() * x + (1 - share).sqrt() * draw
    h = s.dense("entry", noised)
    for name in ("block0", "block1"):
        h = h + s.dense(f"{name}_out", F.silu(s.dense(name, h + F.embedding(level, s.w["level_weight"]))))
    return F.mse_loss((1 - share).sqrt() * noised + share.sqrt() * s.dense("exit", h), draw)


def test_diffusion():
    s = Step("diffusion")
    s.assert_descends((noise_loss(s, s.x), ""))


def test_latent_diffusion():
    s = Step("latent_diffusion")
    code = 2 * s.mlp("encoder", s.x).tanh()
    rebuilding = F.mse_loss(s.mlp("decoder", code + 0.1 * s.noise["draw"]), s.x)
    s.assert_descends((rebuilding, ("encoder", "decoder")), (noise_loss(s, code), ""))


def test_ancestral_sampling_with_a_perfect_denoiser_gives_the_data_back():
    """With no correction the predicted noise is exact for standard normal data, up to the small steps' bias."""
    weights = {"entry_weight": np.zeros((20, 1)), "exit_weight": np.zeros((1, 20)), "level_weight": np.zeros((500, 1))}
    samples = expected("diffusion", weights, np.random.default_rng(0).normal(size=(500, 501, 20)), predict=True)
    assert (samples.mean(), samples.var()) == pytest.approx((0, 1), abs=0.04)


def test_the_scores_of_samples_tell_good_from_bad():
    draw, data = Draw(np.random.default_rng(0), FLOAT64), datasets.digits().flat
    points = generating.mixture(draw, 4000)
    assert generating.shortfall(points) < 0.15
    assert generating.shortfall(points[points[:, 0] < 1.7]) > 0.95
    x, test = 2 * data.x - 1, 2 * data.test_x - 1
    gaussian = generating.frechet_distance(x.mean(0) + x.std(0) * draw.normal(1000, 64), test)
    assert generating.frechet_distance(x, test) < gaussian / 10
    assert generating.frechet_distance(x[data.y < 5], test) > gaussian / 3

    reader = generating.reader()
    a, b = (
        np.maximum(
            np.maximum(each @ reader.coefs_[0] + reader.intercepts_[0], 0) @ reader.coefs_[1] + reader.intercepts_[1], 0
        )
        for each in (x, test)
    )
    first, second = (np.cov(each.T, bias=True) + 1e-10 * np.eye(32) for each in (a, b))
    textbook = np.square(a.mean(0) - b.mean(0)).sum() + np.trace(first + second - 2 * linalg.sqrtm(first @ second).real)
    assert generating.frechet_distance(x, test) == pytest.approx(textbook, rel=1e-3)
