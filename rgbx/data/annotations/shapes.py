"""A frame's shapes, whichever tool drew them, and the label that they make."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.data.annotations.class_names import BACKGROUND
from rgbx.data.annotations.class_tables import ClassTable
from rgbx.frames.decoding import check_size
from rgbx.frames.labels import MAX_CLASSES
from rgbx.frames.preprocessing import Size

MOST_POINTS = 100_000
"""Of one polygon."""
MOST_SHAPES = 10_000
"""In one frame."""
ELLIPSE_POINTS = 120
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)


class Shape(NamedTuple):
    name: str
    cover: Callable[[Size], np.ndarray]
    """Given the frame's height and width, its pixels as booleans."""


class Drawing(NamedTuple):
    source: str
    """For messages."""
    paths: list[str]
    """What the image may be called, the surest first. Each is a path without a suffix."""
    size: Size
    shapes: list[Shape]
    """From the back to the front."""
    table: ClassTable
    largest_first: bool = False
    """For a format that tells no order."""

    def label(self) -> np.ndarray:
        """Positions in the table, whose first class is the background."""
        if len(self.shapes) > MOST_SHAPES:
            raise RgbxError(f"has {len(self.shapes):,} shapes, and the limit is {MOST_SHAPES:,}.")
        check_size(*self.size)
        try:
            # By columns, as COCO's masks are.
            label = np.zeros(self.size, np.uint8, "F")
            areas = np.full(self.size, np.iinfo(np.int32).max, np.int32, "F")
            for shape in self.shapes:
                covered = shape.cover(self.size)
                if self.largest_first:
                    area = np.count_nonzero(covered)
                    covered = covered & (areas >= area)
                    np.copyto(areas, area, where=covered)
                np.copyto(label, self.table.names.index(shape.name), where=covered)
        except RgbxError:
            raise
        except MALFORMED as error:
            raise RgbxError(
                f"has a shape that cannot be drawn ({error}). Export it again."
            ) from None
        return np.ascontiguousarray(label)


def table_of(source: str, names: Sequence[str]) -> ClassTable:
    distinct = list(dict.fromkeys([BACKGROUND, *names]))
    if len(distinct) > MAX_CLASSES:
        raise RgbxError(f"has {len(distinct)} classes, and the limit is {MAX_CLASSES}.")
    return ClassTable(source, distinct)


def polygons(outlines: Sequence[Any], size: Size) -> np.ndarray:
    """The pixels whose centres are inside any. A pixel's corner has whole coordinates."""
    from pycocotools import mask

    flat = []
    for outline in outlines:
        points = np.asarray(outline, np.float64).reshape(-1, 2)
        if len(points) > MOST_POINTS:
            raise RgbxError(
                f"has a polygon of {len(points):,} points; the limit is {MOST_POINTS:,}."
            )
        # The library's memory grows with the outline's length.
        if not np.abs(np.diff(points, axis=0, prepend=0)).sum() <= 1000 * sum(size):
            raise RgbxError("has a polygon that reaches far beyond the image. Correct it.")
        if len(points) > 2:
            flat.append(points.ravel().tolist())
    if not flat:
        return np.zeros(size, bool)
    return mask.decode(mask.merge(mask.frPyObjects(flat, *size))).view(bool)


def box(corners: Sequence[float], size: Size, degrees: float = 0) -> np.ndarray:
    """Two opposite corners, as x, y, x, y. It is turned clockwise about its centre."""
    left, top, right, bottom = corners
    outline = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
    return polygons([_turned(outline, degrees)], size)


def ellipse(
    centre: Sequence[float], radii: Sequence[float], size: Size, degrees: float = 0
) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)
    outline = np.stack([np.cos(angles), np.sin(angles)], 1) * radii + centre
    return polygons([_turned(outline, degrees)], size)


def runs(lengths: Sequence[int], pixels: int) -> np.ndarray:
    """Flat booleans, from lengths that start with a gap."""
    if sum(lengths) != pixels:
        raise ValueError(f"its runs cover {sum(lengths)} pixels of {pixels}")
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def placed(patch: np.ndarray, left: int, top: int, size: Size) -> np.ndarray:
    covered = np.zeros(size, bool)
    window = covered[max(top, 0) :, max(left, 0) :]
    patch = patch[max(-top, 0) :, max(-left, 0) :][: window.shape[0], : window.shape[1]]
    window[: patch.shape[0], : patch.shape[1]] = patch
    return covered


def _turned(outline: np.ndarray, degrees: float) -> np.ndarray:
    cos, sin, centre = np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), outline.mean(0)
    return (outline - centre) @ [[cos, sin], [-sin, cos]] + centre
