"""One step of each recurrent layer.

A cell takes the input's contribution (batch, gates·hidden), its states and its own weights. It returns the new states,
and a pullback from their gradients to those of the contribution, the old states and the weights.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from refbench.reference.activations import logistic_pair
from refbench.reference.arrays import Array

Arrays: TypeAlias = tuple[Array, ...]
Step: TypeAlias = tuple[Arrays, Callable[[Arrays], tuple[Array, Arrays, Arrays]]]


def simple_cell(drive: Array, states: Arrays, weights: Arrays) -> Step:
    (h,), (w,) = states, weights
    new = np.tanh(drive + h @ w)

    def pullback(d: Arrays) -> tuple[Array, Arrays, Arrays]:
        ddrive = d[0] * (1 - new * new)
        return ddrive, (ddrive @ w.T,), (h.T @ ddrive,)

    return (new,), pullback


def lstm_cell(drive: Array, states: Arrays, weights: Arrays) -> Step:
    (h, c), (w,) = states, weights
    enter, keep, content, show = np.split(drive + h @ w, 4, axis=-1)
    (i, not_i), (f, not_f), (o, not_o), g = *map(logistic_pair, (enter, keep, show)), np.tanh(content)
    new_c = f * c + i * g
    shown = np.tanh(new_c)

    def pullback(d: Arrays) -> tuple[Array, Arrays, Arrays]:
        dh, dc = d[0], d[1] + d[0] * o * (1 - shown * shown)
        gates = dc * g * i * not_i, dc * c * f * not_f, dc * i * (1 - g * g), dh * shown * o * not_o
        ddrive = np.concatenate(gates, axis=-1)
        return ddrive, (ddrive @ w.T, dc * f), (h.T @ ddrive,)

    return (o * shown, new_c), pullback


def gru_cell(drive: Array, states: Arrays, weights: Arrays, *, reset_after: bool, update_first: bool) -> Step:
    (h,), (w, bias), size = states, weights, states[0].shape[-1]
    w_gates, w_candidate, order = w[:, : 2 * size], w[:, 2 * size :], slice(None, None, -1 if update_first else 1)
    (r, not_r), (z, not_z) = map(logistic_pair, np.split(drive[:, : 2 * size] + h @ w_gates, 2, axis=-1)[order])
    source = h if reset_after else r * h
    memory = source @ w_candidate + bias
    n = np.tanh(drive[:, 2 * size :] + (r * memory if reset_after else memory))

    def pullback(d: Arrays) -> tuple[Array, Arrays, Arrays]:
        dn = d[0] * not_z * (1 - n * n)
        dmemory = dn * r if reset_after else dn
        dsource = dmemory @ w_candidate.T
        dr = dn * memory if reset_after else dsource * h
        dgates = np.concatenate([dr * r * not_r, d[0] * (h - n) * z * not_z][order], axis=-1)
        dh = d[0] * z + dgates @ w_gates.T + (dsource if reset_after else dsource * r)
        return np.hstack([dgates, dn]), (dh,), (np.hstack([h.T @ dgates, source.T @ dmemory]), dmemory.sum(0))

    return (z * h + not_z * n,), pullback
