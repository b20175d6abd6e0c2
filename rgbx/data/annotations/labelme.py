"""LabelMe's JSON, one file for each image."""

import base64
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np

from rgbx.data.annotations import shapes
from rgbx.data.annotations.shapes import Drawing, Shape, Size, table_of
from rgbx.frames.decoding import decode

LINE_WIDTH = 10
"""As LabelMe's own export draws lines and points."""


def is_labelme(page: Any) -> bool:
    return isinstance(page, dict) and "shapes" in page and "imagePath" in page


def read_labelme(page: Any, source: str) -> Iterator[Drawing]:
    drawn = [
        Shape(
            str(one["label"]),
            partial(_cover, one.get("shape_type"), np.array(one["points"], float), one.get("mask")),
        )
        for one in page["shapes"]
    ]
    size = int(page["imageHeight"]), int(page["imageWidth"])
    table = table_of(source, sorted(shape.name for shape in drawn))
    yield Drawing(source, [page["imagePath"]], size, drawn, table)


def _cover(kind: str | None, points: np.ndarray, mask: str, size: Size) -> np.ndarray:
    if kind in (None, "polygon", "oriented_rectangle", "rotation") or (kind, len(points)) == (
        "rectangle",
        4,
    ):
        return shapes.polygons([points], size)
    if kind == "rectangle":
        return shapes.box(points.ravel().tolist(), size)
    if kind == "circle":
        return shapes.ellipse(points[0], [math.dist(*points)] * 2, size)
    if kind == "mask":
        patch = np.atleast_3d(decode(base64.b64decode(mask)).pixels)[..., 0] > 0
        return shapes.placed(patch, int(points[0, 0]), int(points[0, 1]), size)
    if kind not in ("line", "linestrip", "point", "points"):
        raise ValueError(f"its type is {kind!r}")
    pixels = points.round().astype(np.int32)
    lines = [pixels] if kind.startswith("line") else [np.array([one, one]) for one in pixels]
    return cv2.polylines(np.zeros(size, np.uint8), lines, False, 1, LINE_WIDTH).view(bool)
