"""Bayesian regression: exact, variational, and by sampling."""

from functools import partial

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.probabilistic import posteriors, regression
from refbench.suite.cases import Case, Draw
from refbench.suite.chance import margins
from refbench.suite.chance.closed_forms import posterior_gap
from refbench.suite.chance.draws import by_chance, scored
from refbench.suite.tables import drawn
from refbench.suite.tables.real import DIABETES
from refbench.suite.tables.records import held_out, large, on_tables
from refbench.suite.tables.stress import tabular

_table = partial(drawn.regression, queries=drawn.QUERIES)

bayesian_linear_regression = on_tables(
    regression.bayesian_linear_regression,
    (
        *tabular(Case("table", _table), plus="target_offset"),
        Case("one_update", _table, {"updates": 1}),
        Case("wide", partial(_table, rows=23, width=41), {"updates": 2}),
        large(_table),
    ),
    held_out(DIABETES, "mean"),
)
gaussian_process = on_tables(
    regression.gaussian_process,
    (
        *tabular(Case("rbf", _table), without="tiny"),
        *tabular(
            Case("matern", _table, {"kernel": "matern", "length_scale": 3.0, "amplitude": 2.5}),
            only="offset duplicate_rows",
        ),
        Case("little_noise", partial(_table, width=2), {"noise_variance": 1e-3}, tier="stress"),
        large(_table, 2000, length_scale=6.0),
    ),
    held_out(DIABETES, "mean", length_scale=8.0, amplitude=2e4, noise_variance=3e3),
)


def _model(draw: Draw, rows: int, width: int, binary: bool) -> Tree:
    x = drawn.points(draw, rows, width)["x"]
    scores = x @ draw.normal(width) / np.sqrt(width)
    return {
        "x": x,
        "y": (scores + draw.rng.logistic(size=rows) > 0).astype(float) if binary else scores + draw.normal(rows),
    }


def _fitting(draw: Draw, rows: int = 61, width: int = 5, steps: int = 30, draws: int = 7, binary: bool = False) -> Tree:
    return _model(draw, rows, width, binary) | {"noise": draw.normal(steps, draws, width)}


def _chains(draw: Draw, rows: int = 61, width: int = 5, steps: int = 40, chains: int = 7, binary: bool = False) -> Tree:
    moves = {"proposals": draw.normal(steps, chains, width), "uniforms": draw.rng.random((steps, chains))}
    return _model(draw, rows, width, binary) | {"start": draw.normal(chains, width) / 4} | moves


def _separable(draw: Draw) -> Tree:
    """Scores reach the hundreds, where a logistic likelihood that is not kept in logarithms overflows."""
    inputs = _chains(draw, binary=True)
    return inputs | {"start": 200 * inputs["start"]}


def _sampled_gap(inputs: Tree, outputs: Tree) -> float:
    samples = outputs["samples"][200:].reshape(-1, inputs["x"].shape[1]).astype(float)
    return posterior_gap(inputs, samples.mean(0), np.cov(samples.T))


_LOGISTIC = {"likelihood": "logistic", "prior_precision": 3.0}
_TABLE = {"x": "rows features", "y": "rows"}
_GAP = "KL divergence from the conjugate posterior"

variational_inference = by_chance(
    posteriors.variational_inference,
    (
        *tabular(Case("gaussian", _fitting), only="collinear strided transposed"),
        Case("logistic", partial(_fitting, binary=True), _LOGISTIC | {"learning_rate": 0.3}),
        Case("mean_field", _fitting, {"mean_field": True}),
        Case("many_rows", partial(_fitting, rows=2003), tier="stress"),
        Case("batch", partial(_fitting, rows=512, width=16, steps=100, draws=16), items=1600),
    ),
    _TABLE | {"noise": "steps draws features"},
    quality=scored(
        _GAP,
        partial(_fitting, steps=600, draws=8),
        lambda inputs, fit: posterior_gap(inputs, fit["mean"], fit["factor"].astype(float) @ fit["factor"].T),
    ),
)
mcmc = by_chance(
    posteriors.mcmc,
    (
        *tabular(Case("random_walk", _chains), only="collinear strided"),
        Case("langevin", _chains, {"langevin": True, "step": 0.1}),
        Case("logistic", partial(_chains, binary=True), _LOGISTIC | {"langevin": True, "step": 0.25}),
        Case("saturated", _separable, {"likelihood": "logistic", "prior_precision": 1e-3, "step": 0.5}, tier="stress"),
        Case("many_rows", partial(_chains, rows=2003), {"step": 0.02}, tier="stress"),
        Case("batch", partial(_chains, rows=128, width=8, steps=100, chains=64), items=6400),
    ),
    _TABLE | {"start": "chains features", "proposals": "steps chains features", "uniforms": "steps chains"},
    settle=margins.metropolis,
    quality=scored(_GAP, partial(_chains, steps=1000, chains=64), _sampled_gap, langevin=True, step=0.12),
)
