"""Sample outputs, in the form in which a record holds them."""

import base64
import io
from typing import Any

import numpy as np

from refbench.reference.arrays import Array


def text(title: str, lines: list[str]) -> dict[str, Any]:
    return {"title": title, "text": "\n".join(lines)}


def series(title: str, **lines: Array) -> dict[str, Any]:
    return {"title": title, "series": {name: [float(f"{v:.5g}") for v in values] for name, values in lines.items()}}


def points(title: str, **clouds: Array) -> dict[str, Any]:
    return {"title": title, "points": {name: cloud.astype(float).round(2).tolist() for name, cloud in clouds.items()}}


def pictures(title: str, *rows: Array) -> dict[str, Any]:
    """Each row is (images, height, width, 1 or 3 channels) from 0 to 1."""
    from PIL import Image

    framed = (
        np.pad(np.broadcast_to(row, (*row.shape[:3], 3)), ((0, 0), (1, 1), (1, 1), (0, 0)), constant_values=0.5)
        for row in rows
    )
    sheet, file = np.vstack([np.hstack(list(row)) for row in framed]), io.BytesIO()
    Image.fromarray((255 * np.nan_to_num(sheet).clip(0, 1)).round().astype(np.uint8)).save(file, "PNG", optimize=True)
    return {"title": title, "png": base64.b64encode(file.getvalue()).decode()}


def coloured(classes: Array) -> Array:
    """Black for 0, and a hue for each class from 1 to 10."""
    return (classes > 0)[..., None] * (0.6 + 0.4 * np.cos(2 * np.pi * (classes[..., None] * 0.3 + np.arange(3) / 3)))
