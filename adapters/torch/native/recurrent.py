"""Recurrent layers, through the modules, since torch has no functions for them."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from typing import Any

import torch
from torch import nn

from refbench.adapters.backend import Tensor
from refbench.adapters.trees import Tree


def rnn(
    x: Tensor,
    input_weight: Tensor,
    hidden_weight: Tensor,
    bias: Tensor,
    *,
    state: Tensor,
    lengths: Tensor,
    workaround: bool = False,
) -> Tree:
    with _kernels(x, workaround):
        output, state = _run(nn.RNN, x, input_weight, hidden_weight, bias, torch.zeros_like(bias), state, lengths)
    return {"output": output, "state": state}


def lstm(
    x: Tensor,
    input_weight: Tensor,
    hidden_weight: Tensor,
    bias: Tensor,
    *,
    state: Tensor,
    cell: Tensor,
    lengths: Tensor,
    workaround: bool = False,
) -> Tree:
    states = None if state is None else (state, cell)
    with _kernels(x, workaround):
        output, (state, cell) = _run(
            nn.LSTM, x, input_weight, hidden_weight, bias, torch.zeros_like(bias), states, lengths
        )
    return {"output": output, "state": state, "cell": cell}


def gru(
    x: Tensor,
    input_weight: Tensor,
    hidden_weight: Tensor,
    bias: Tensor,
    candidate_bias: Tensor,
    *,
    state: Tensor,
    lengths: Tensor,
    workaround: bool = False,
) -> Tree:
    hidden_bias = nn.functional.pad(candidate_bias, (2 * candidate_bias.shape[1], 0))
    with _kernels(x, workaround):
        output, state = _run(nn.GRU, x, input_weight, hidden_weight, bias, hidden_bias, state, lengths)
    return {"output": output, "state": state}


def _kernels(x: Tensor, workaround: bool) -> Any:
    return _without_cudnn() if workaround and x.is_cuda and x.dtype == torch.float32 else nullcontext()


@contextmanager
def _without_cudnn() -> Iterator[None]:
    """Not cudnn.flags, which raises once TF32 has been set for each kernel."""
    before, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        yield
    finally:
        torch.backends.cudnn.enabled = before


def _run(
    kind: Any,
    x: Tensor,
    input_weight: Tensor,
    hidden_weight: Tensor,
    bias: Tensor,
    hidden_bias: Tensor,
    states: Any,
    lengths: Tensor,
) -> tuple[Tensor, Any]:
    stacked = {"weight_ih": input_weight.mT, "weight_hh": hidden_weight.mT, "bias_ih": bias, "bias_hh": hidden_bias}
    weights = {
        f"{name}_l0{suffix}": both[way].contiguous()
        for name, both in stacked.items()
        for way, suffix in enumerate(("", "_reverse")[: len(bias)])
    }
    module = _module(kind, x.shape[2], hidden_weight.shape[1], len(bias) == 2)
    if lengths is None:
        return tuple(torch.func.functional_call(module, weights, (x, states)))
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths.cpu(), batch_first=True, enforce_sorted=False)
    output, states = torch.func.functional_call(module, weights, (packed, states))
    return nn.utils.rnn.pad_packed_sequence(output, batch_first=True, total_length=x.shape[1])[0], states


@lru_cache(maxsize=16)
def _module(kind: Any, features: int, size: int, bidirectional: bool) -> Any:
    return kind(features, size, batch_first=True, bidirectional=bidirectional)
