"""Matching a label's own classes to the data set's, by name."""

import re
from collections.abc import Mapping

import cv2
import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.data.annotations.class_tables import LABELME_IGNORE, ClassTable
from rgbx.frames.decoding import DecodedImage
from rgbx.frames.labels import IGNORE, LabelScheme, count_pixels

BACKGROUND = "background"
_BACKGROUNDS = (BACKGROUND, "bg")
_LEFT_OVERS = (*_BACKGROUNDS, "unlabeled", "unlabelled", "void", "none", "other", "unknown")

Renaming = Mapping[str, str | None]


def comparable(name: str) -> str:
    """`Traffic cone` is `traffic_cone`."""
    return re.sub(r"[-_\s]+", " ", name).strip().casefold() or name


def is_background(name: str) -> bool:
    return comparable(name) in _BACKGROUNDS


def is_left_over(name: str) -> bool:
    """Whether a class of this name is likely to cover most of a frame."""
    return comparable(name) in _LEFT_OVERS


def renamed(name: str, renaming: Renaming) -> str | None:
    """None for a class that is ignored."""
    changes = {comparable(old): new for old, new in renaming.items()}
    return None if name == LABELME_IGNORE else changes.get(comparable(name), name)


def indices_by_name(
    picture: DecodedImage, table: ClassTable, labels: LabelScheme, renaming: Renaming
) -> np.ndarray:
    """As `LabelScheme.indices`, for a label whose values mean what `table` says."""
    ids, colours = table.ids or list(range(len(table.names))), table.colours or []
    ignore = [value for value in (*labels.ignore, IGNORE) if value not in (*ids, *colours)]
    own = labels.model_copy(update={"ids": ids, "colours": colours, "ignore": ignore})
    positions = own.indices(picture)
    known = {comparable(name): index for index, name in enumerate(labels.classes)}
    lookup = np.full(256, IGNORE, np.uint8)
    for position in np.flatnonzero(count_pixels(positions, len(ids))):
        name = renamed(table.names[position], renaming)
        if name and comparable(name) not in known and is_background(name):
            name = labels.background
        if name and comparable(name) not in known:
            raise RgbxError(
                f"has the class {name[:80]!r}, which is not in data.classes. Add it there, or in "
                "data.rename give it another class's name, or null to ignore it."
            )
        lookup[position] = known[comparable(name)] if name else IGNORE
    return cv2.LUT(positions, lookup)
