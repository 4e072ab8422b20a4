"""Normalization layers."""

from functools import partial

from refbench.adapters.trees import Tree
from refbench.reference import normalization
from refbench.suite.cases import Builder, Case, Draw
from refbench.suite.judging import slices
from refbench.suite.stress import stressed
from refbench.suite.task import Task


def _scaled(draw: Draw, shape: tuple[int, ...] = (37, 19)) -> Tree:
    return {"x": draw.normal(*shape), "weight": 1 + draw.normal(shape[-1]) / 2}


def _shifted(draw: Draw, shape: tuple[int, ...] = (37, 19)) -> Tree:
    return _scaled(draw, shape) | {"bias": draw.normal(shape[-1]) / 2}


def _tracked(draw: Draw, shape: tuple[int, ...] = (37, 19)) -> Tree:
    running = {"running_mean": draw.normal(shape[-1]) / 2, "running_variance": 0.5 + draw.rng.random(shape[-1])}
    return _shifted(draw, shape) | running


def _faint(build: Builder) -> Case:
    """A variance near eps, and no bias to drown the output: even half precision can tell one eps from another."""

    def faint(draw: Draw) -> Tree:
        inputs = build(draw)
        return inputs | {"x": inputs["x"] / 300, "bias": 0 * inputs["bias"]}

    return Case("faint", faint, tier="stress")


_SIZES = (20011, 7), (3, 4099)

layer_norm = Task(
    normalization.layer_norm,
    (
        *stressed(Case("matrix", _shifted), "x", shape=_SIZES),
        _faint(_shifted),
        Case("sequences", partial(_shifted, shape=(3, 11, 19)), {"eps": 1e-2}),
        Case("batch", partial(_shifted, shape=(512, 1024)), items=512),
    ),
    wrt=("x", "weight", "bias"),
    headline=True,
)

rms_norm = Task(
    normalization.rms_norm,
    (
        *stressed(Case("matrix", _scaled), "x", shape=_SIZES),
        Case("sequences", partial(_scaled, shape=(3, 11, 19)), {"eps": 1e-2}),
        Case("batch", partial(_scaled, shape=(512, 1024)), items=512),
    ),
    wrt=("x", "weight"),
)

_IMAGES = partial(_shifted, shape=(3, 5, 7, 6))

group_norm = Task(
    normalization.group_norm,
    (
        *stressed(Case("images", _IMAGES), "x", shape=((2, 67, 71, 4),)),
        _faint(_IMAGES),
        Case("one_channel_each", _IMAGES, {"groups": 6, "eps": 1e-2}),
        Case("batch", partial(_shifted, shape=(16, 16, 16, 64)), {"groups": 8}, items=16),
    ),
    wrt=("x", "weight", "bias"),
    slices=slices.examples,
    normalizes=True,
)

batch_norm = Task(
    normalization.batch_norm,
    (
        *stressed(Case("matrix", _tracked), "x", shape=((20011, 3), (4, 67, 71, 3))),
        *stressed(Case("long", partial(_tracked, shape=(20011, 3)), tier="stress"), "x", only="narrow_offset"),
        _faint(_tracked),
        Case("images", partial(_tracked, shape=(3, 5, 7, 6)), {"momentum": 0.3, "eps": 1e-2}),
        *stressed(Case("inference", _tracked, {"training": False}), "x running_mean", only="offset nan"),
        Case("batch", partial(_tracked, shape=(16, 16, 16, 64)), items=16),
    ),
    wrt=("x", "weight", "bias"),
    statistics=("running_mean", "running_variance"),
    slices=slices.features,
    normalizes=True,
    headline=True,
)
