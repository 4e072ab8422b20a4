"""The intercept and the polynomial features of a linear model, which the frameworks' solvers leave to their caller."""

from collections.abc import Callable
from typing import Any

from refbench.adapters.backend import Tensor
from refbench.adapters.portable._arrays import centred, monomials
from refbench.adapters.trees import Tree


def with_intercept(
    xp: Any, solve: Callable[[Tensor, Tensor], Tensor], x: Tensor, y: Tensor, fit: bool, degree: int
) -> Tree:
    """Centre x and y if an intercept is to be fitted, and call `solve(x, y as a column)` for the coefficients."""
    x = monomials(xp, x, degree)
    (x, x_mean), (y, y_mean) = (centred(xp, array) if fit else (array, 0 * array[0]) for array in (x, y))
    coef = solve(x, y[:, None])[:, 0]
    return {"coef": coef, "intercept": y_mean - xp.sum(x_mean * coef)}
