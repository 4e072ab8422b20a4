"""Recurrent layers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference import recurrent
from refbench.suite.cases import Case, Draw
from refbench.suite.precision import PRODUCT_DTYPES
from refbench.suite.stress import stressed
from refbench.suite.task import Task


def _layer(reference: Callable[..., Any], gates: int, states: str, extra: str = "", **variants: dict[str, Any]) -> Task:
    """`extra` names a further bias of one gate's width."""

    def build(
        draw: Draw,
        batch: int = 5,
        time: int = 7,
        size: int = 11,
        ways: int = 1,
        given: str = states,
        padded: bool = False,
    ) -> Tree:
        inputs = {
            "x": draw.normal(batch, time, size + 2),
            "input_weight": draw.normal(ways, size + 2, gates * size) / np.sqrt(size),
            "hidden_weight": 0.8 * draw.normal(ways, size, gates * size) / np.sqrt(size),  # so that errors fade
            "bias": draw.normal(ways, gates * size) / 2,
            **{name: draw.normal(ways, size) / 2 for name in extra.split()},
            **{name: draw.normal(ways, batch, size) / 2 for name in given.split()},
        }
        return inputs | {"lengths": np.array([3, time, 1, time - 1, 3])} if padded else inputs

    cases = (
        # An offset, or features of very different scale, would saturate every gate.
        *stressed(Case("given_state", build), "x", without="offset feature_scales infinities huge", time=(1, 67)),
        Case("bidirectional_padded", partial(build, ways=2, padded=True)),
        *(Case(name, build, options) for name, options in variants.items()),
        Case("batch", partial(build, batch=32, time=24, size=64, given=""), items=32),
    )
    wrt = "x", "input_weight", "hidden_weight", "bias", *extra.split(), *states.split()
    return Task(
        reference, cases, wrt, dtypes=PRODUCT_DTYPES, integers=("lengths",), headline=reference is recurrent.lstm
    )


rnn = _layer(recurrent.rnn, 1, "state")
lstm = _layer(recurrent.lstm, 4, "state cell")
gru = _layer(recurrent.gru, 3, "state", "candidate_bias", reset_before={"reset_after": False})
