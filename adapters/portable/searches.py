"""Annealing and breeding."""

import math
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.loops import Scanned
from refbench.adapters.trees import Tree


def simulated_annealing(
    xp: Any, optimum: Tensor, start: Tensor, proposals: Tensor, uniforms: Tensor, *, hot: float, cold: float
) -> Tree:
    """Each draw becomes, beforehand, the largest rise that it allows."""
    steps = uniforms.shape[0]
    temperatures = hot * xp.exp(xp.arange_like(steps, start) * (math.log(cold / hot) / max(steps - 1, 1)))

    def step(positions: Tensor, energy: Tensor, move: Tensor, allowed: Tensor) -> Scanned:
        offered = _cost(xp, positions + move - optimum)
        rise = offered - energy
        energy = xp.where(rise < allowed, offered, energy)
        return (xp.where((rise < allowed)[:, None], positions + move, positions), energy), (energy, rise)

    first = start, _cost(xp, start - optimum)
    (positions, _), (energies, rises) = xp.scan(step, first, (proposals, -temperatures[:, None] * xp.log(uniforms)))
    return {"positions": positions, "energies": energies, "rises": rises}


def genetic_algorithm(
    xp: Any, optimum: Tensor, population: Tensor, contestants: Tensor, mask: Tensor, mutations: Tensor
) -> Tree:
    def breed(genes: Tensor, rivals: Tensor, from_first: Tensor, mutation: Tensor) -> Scanned:
        costs = _cost(xp, genes - optimum)
        winners = xp.take_along_axis(rivals, xp.argmax(-xp.take_rows(costs, rivals), axis=2)[:, :, None], axis=2)
        parents = xp.take_rows(genes, winners[:, :, 0])
        return (xp.where(from_first, parents[:, 0], parents[:, 1]) + mutation,), (costs,)

    (population,), (costs,) = xp.scan(breed, (population,), (contestants, mask, mutations))
    return {"population": population, "costs": costs}


def _cost(xp: Any, offsets: Tensor) -> Tensor:
    waves = xp.sin(offsets * math.pi)
    return xp.sum(offsets * offsets + 20 * waves * waves, axis=1)
