"""Random tables. Their features are correlated, so that a model that treats them one by one goes wrong."""

import numpy as np

from refbench.adapters.trees import Tree
from refbench.reference.arrays import Array
from refbench.suite.cases import Draw

ROWS, WIDTH, QUERIES = 151, 7, 43


def points(draw: Draw, rows: int = ROWS, width: int = WIDTH) -> Tree:
    return {"x": draw.normal(rows, width) @ (np.eye(width) + draw.weight(width, width) / 2)}


def regression(draw: Draw, rows: int = ROWS, width: int = WIDTH, queries: int = 0) -> Tree:
    """Mostly linear, and every third feature plays no part."""
    x = points(draw, rows + queries, width)["x"]
    coef = draw.normal(width) * (np.arange(width) % 3 < 2) * np.sqrt(WIDTH / width)
    return _split(x, x @ coef + np.sin(2 * x[:, 0]) + 3 + draw.normal(len(x)) / 2, rows)


def classes(
    draw: Draw, rows: int = ROWS, width: int = WIDTH, queries: int = 0, count: int = 3, apart: float = 1.0
) -> Tree:
    """Classes that overlap, and differ in size and spread. The first rows have one of each, in no order."""
    y = draw.rng.choice(count, rows + queries, p=np.linspace(2, 1, count) / (1.5 * count))
    y[:count] = np.roll(np.arange(count), 1)
    centres = draw.normal(count, width)
    centres = (centres - centres.mean(0)) / centres.std() * apart / np.sqrt(width)
    return _split(centres[y] + points(draw, len(y), width)["x"] * np.linspace(0.8, 1.2, count)[y, None], y, rows)


def two_classes(draw: Draw, rows: int = ROWS, width: int = WIDTH, queries: int = 0) -> Tree:
    """y is 0.0 or 1.0, as a loss would take it."""
    table = classes(draw, rows, width, queries, count=2)
    return table | {"y": table["y"].astype(float)}


def blobs(draw: Draw, rows: int = ROWS, width: int = WIDTH, count: int = 3, apart: float = 3.0) -> Tree:
    return {"x": classes(draw, rows, width, count=count, apart=apart)["x"]}


def sheet(draw: Draw, rows: int = ROWS, width: int = WIDTH) -> Tree:
    """A bent and noisy rectangle."""
    along, across = draw.rng.uniform(0, 4, rows), draw.rng.uniform(0, 2.5, rows)
    surface = np.column_stack([2 * np.cos(along), 2 * np.sin(along), 2 * across])
    return {"x": surface @ np.linalg.qr(draw.normal(width, 3))[0].T + draw.normal(rows, width) * np.sqrt(0.5 / width)}


def _split(x: Array, y: Array, rows: int) -> Tree:
    return {"x": x[:rows], "y": y[:rows]} | ({"queries": x[rows:]} if len(x) > rows else {})
