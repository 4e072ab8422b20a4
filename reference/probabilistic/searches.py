"""Searches for the global minimum of a function that has many local ones."""

import math

import numpy as np

from refbench.reference.arrays import Array, Named
from refbench.reference.classical.tables import require_positive
from refbench.reference.probabilistic.chances import require_shares
from refbench.reference.shapes import require_ids


def rastrigin(offsets: Array) -> Array:
    """Σ d² + 10·(1 - cos 2πd): a bowl with a pit at each whole number. The sine does not cancel near zero."""
    return (offsets**2 + 20 * np.sin(math.pi * offsets) ** 2).sum(-1)


def simulated_annealing(
    optimum: Array, start: Array, proposals: Array, uniforms: Array, *, hot: float = 10.0, cold: float = 0.01
) -> Named:
    """Chains that minimize Rastrigin's function around `optimum`, cooling geometrically from `hot` to `cold`.

    Step t moves by proposals[t] if uniforms[t] < exp(-rise / temperature). Returns the last `positions`, and at every
    step the `energies` and the proposals' `rises`.
    """
    require_positive(hot=hot, cold=cold)
    require_shares(uniforms=uniforms)
    positions, energy, energies, rises = start, rastrigin(start - optimum), [], []
    for move, uniform, temperature in zip(proposals, uniforms, np.geomspace(hot, cold, len(uniforms)), strict=True):
        offered = rastrigin(positions + move - optimum)
        rises.append(offered - energy)
        accepted = uniform < np.exp(-np.maximum(rises[-1], 0) / float(temperature))
        positions = np.where(accepted[:, None], positions + move, positions)
        energy = np.where(accepted, offered, energy)
        energies.append(energy)
    return {"positions": positions, "energies": np.stack(energies), "rises": np.stack(rises)}


def genetic_algorithm(optimum: Array, population: Array, contestants: Array, mask: Array, mutations: Array) -> Named:
    """Breeds a population that minimizes Rastrigin's function around `optimum`.

    In generation t, each child's two parents win tournaments among contestants[t, child, parent]. It has the first's
    genes where mask[t] is True and else the second's, plus mutations[t]. Returns the last `population`, and the
    `costs` of each one that bred.
    """
    require_ids("contestants", contestants, len(population))
    if contestants.shape[2] != 2:
        raise ValueError(f"contestants must have two parents along its third axis, not {contestants.shape[2]}")
    costs = []
    for rivals, from_first, mutation in zip(contestants, mask, mutations, strict=True):
        costs.append(rastrigin(population - optimum))
        parents = np.take_along_axis(rivals, costs[-1][rivals].argmin(2, keepdims=True), 2)[..., 0]
        population = np.where(from_first, population[parents[:, 0]], population[parents[:, 1]]) + mutation
    return {"population": population, "costs": np.stack(costs)}
