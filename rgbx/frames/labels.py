"""Label files to class indices."""

import colorsys
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from rgbx.base.errors import RgbxError
from rgbx.base.schema import Schema
from rgbx.frames.decoding import DecodedImage, single_channel

IGNORE = 255
"""The class index of pixels that are neither trained on nor scored."""
MAX_CLASSES = 254
_UNDECLARED = 254
NEGATIVE = 2**16
"""Stands for -1 and PyTorch's -100, which always mean unlabelled."""

Colour = Annotated[list[Annotated[int, Field(ge=0, le=255)]], Field(min_length=3, max_length=3)]
LabelId = Annotated[int, Field(ge=0, le=65535)]


class LabelScheme(Schema):
    """The classes, and how label files spell them. A class's index is its place in the lists."""

    classes: list[str] = Field(min_length=2, max_length=MAX_CLASSES)
    ids: list[LabelId]
    colours: list[Colour]
    ignore: list[LabelId | Colour]
    background: str | None
    """A class that is scored like any other, but is drawn untinted and has no attention target."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for field in ("classes", "ids", "colours"):
            values = getattr(self, field)
            if len(values) != len(self.classes):
                raise RgbxError(
                    f"{len(self.classes)} classes need as many {field}, not {len(values)}."
                )
            for value in values:
                if values.count(value) > 1:
                    raise RgbxError(f"{value!r} stands twice in {field}.")
                if value in self.ignore:
                    raise RgbxError(f"{value!r} stands both in {field} and in ignore.")
        if self.background is not None and self.background not in self.classes:
            raise RgbxError(f"The background {self.background!r} is not one of the classes.")
        return self

    def indices(self, picture: DecodedImage) -> np.ndarray:
        """(H, W) uint8: class indices, and IGNORE. Palette files count by index, not colour."""
        pixels = picture.pixels
        values = single_channel(pixels)
        if pixels.ndim == 3 and pixels.shape[2] > 2:
            by_colour = self._from_colours(pixels)
            unknown = by_colour == _UNDECLARED
            if not unknown.any():
                return by_colour
            if values is None:
                raise _undeclared(
                    "colours", np.unique(pixels[unknown][:, :3], axis=0), _CURE.format("colours")
                )
        assert values is not None
        return self._from_ids(whole_numbers(values))

    def difference(self, other: "LabelScheme", here: str, there: str) -> str | None:
        """The first id that means another class in `other`, with the words for the two places."""
        own, theirs = (dict(zip(one.ids, one.classes, strict=True)) for one in (self, other))
        for value in sorted(own.keys() | theirs.keys()):
            if own.get(value) != theirs.get(value):
                their_name, name = (names.get(value, "unused")[:80] for names in (theirs, own))
                return f"{value} is {their_name} {there}, and {name} {here}"
        return None

    @property
    def id_type(self) -> np.dtype:
        return np.min_scalar_type(max(self.ids))

    def to_ids(self, indices: np.ndarray) -> np.ndarray:
        """(H, W) uint8 class indices to a mask."""
        table = np.zeros(256, self.id_type)
        table[: len(self.ids)] = self.ids
        return cv2.LUT(indices, table)

    def _from_ids(self, values: np.ndarray) -> np.ndarray:
        table = np.full(NEGATIVE + 1, _UNDECLARED, np.uint8)
        table[NEGATIVE] = IGNORE
        table[[value for value in self.ignore if isinstance(value, int)]] = IGNORE
        table[self.ids] = np.arange(len(self.ids))
        indices = cv2.LUT(values, table[:256]) if values.dtype == np.uint8 else table[values]
        unknown = indices == _UNDECLARED
        if unknown.any():
            found = np.unique(values[unknown])
            raise _undeclared("values", found, self._cure_for(found.tolist()))
        return indices

    def _cure_for(self, undeclared: list[int]) -> str:
        """Ignoring the value that shows a shift would leave every class shifted."""
        first, last = self.ids[0], self.ids[-1]
        below = first == 1 and not {0, IGNORE}.isdisjoint(undeclared)
        if self.ids == list(range(first, last + 1)) and (below or last + 1 in undeclared):
            start = 0 if below else first + 1
            return (
                f"The classes are {first} to {last}, and this file may count them from {start}: "
                f"then set data.label_ids to {[*range(start, start + len(self.ids))]}. "
                f"Only if it counts from {first}, p{_CURE[1:].format('label_ids')}"
            )
        return _CURE.format("label_ids")

    def _from_colours(self, pixels: np.ndarray) -> np.ndarray:
        packed = pixels[..., :3].astype(np.int64) @ _PLACES
        indices = np.full(packed.shape, _UNDECLARED, np.uint8)
        ignored = [(IGNORE, colour) for colour in self.ignore if isinstance(colour, list)]
        for index, colour in [*enumerate(self.colours), *ignored]:
            indices[packed == np.dot(colour, _PLACES)] = index
        return indices


_PLACES = np.array([2**32, 2**16, 1])
_CURE = "Put them in data.ignore, or for a new training in data.{}, or correct the file."


def label_plane(pixels: np.ndarray) -> np.ndarray:
    """One whole number for each pixel: its value, or its colour as 0xRRGGBB."""
    if pixels.ndim == 2 or pixels.shape[2] < 3:
        return whole_numbers(np.atleast_3d(pixels)[..., 0])
    return pixels[..., :3].astype(np.int32) @ np.array([2**16, 2**8, 1], np.int32)


def whole_numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return values
    unlabelled = np.isin(values, (-1, -100))
    valid = unlabelled | ((values == np.round(values)) & (values >= 0) & (values < 2**16))
    if not valid.all():
        raise RgbxError(
            f"holds {values[~valid][0]:g}. Save labels as whole numbers from 0 to 65535."
        )
    return np.where(unlabelled, NEGATIVE, values).astype(np.int32)


def count_pixels(indices: np.ndarray, classes: int) -> np.ndarray:
    """int64 pixels of each class."""
    # OpenCV is several times faster than bincount, and its float32 counts are exact up to 2**24.
    chunks = np.array_split(indices.ravel(), indices.size // 2**24 + 1)
    counts = [cv2.calcHist([chunk], [0], None, [256], [0, 256]).ravel() for chunk in chunks]
    return np.array(counts, np.int64).sum(0)[:classes]


def distinct_colours(count: int) -> list[list[int]]:
    """Colours for classes that have none. None is grey, so none can be mistaken for an id."""
    golden_turn = 0.618034
    return [
        [
            round(255 * channel)
            for channel in colorsys.hsv_to_rgb(
                i * golden_turn % 1, 0.9 - i % 3 * 0.2, 1 - i % 4 * 0.15
            )
        ]
        for i in range(count)
    ]


def _undeclared(what: str, found: np.ndarray, cure: str) -> RgbxError:
    listed = ", ".join(str(value) for value in found[:12].tolist())
    more = f" and {len(found) - 12} more" if len(found) > 12 else ""
    return RgbxError(f"holds undeclared label {what}: {listed}{more}. {cure}")
