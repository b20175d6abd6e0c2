"""Recognising a label that was resized or compressed like a photograph."""

import cv2
import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.frames.decoding import DecodedImage
from rgbx.frames.labels import label_plane

ROWS = 120
LEAST_RAMPS, LEAST_SHARE = 12, 0.3
MOST_EDGE_VALUES = 8
CURE = "Export it again as a PNG, and resize labels only by the nearest neighbour."


def check_not_smoothed(label: DecodedImage) -> None:
    """Smoothing puts a rim between two classes, whose value lies between theirs."""
    if label.palette is not None:
        return
    step = max(1, len(label.pixels) // ROWS)
    values = label_plane(label.pixels[::step]).ravel()
    starts = np.flatnonzero(values[1:] != values[:-1]) + 1
    if not 0 < len(starts) < values.size / 3:  # or it has no areas to speak of
        return
    changes = values[starts].astype(np.int32) - values[starts - 1]
    is_ramp = (np.diff(starts) == 1) & ((changes[1:] > 0) == (changes[:-1] > 0))
    in_ramp = np.append(is_ramp, False) | np.append(False, is_ramp)
    ramps, jumps = np.count_nonzero(is_ramp), np.count_nonzero((np.abs(changes) > 1) & ~in_ramp)
    if ramps >= max(LEAST_RAMPS, LEAST_SHARE * (ramps + jumps)):
        raise RgbxError(
            "has in-between values only along edges, as resizing with interpolation leaves them. "
            f"{CURE} If classes are really so thin, set data.thin_classes to true."
        )


def check_not_compressed(plane: np.ndarray, distinct: int) -> None:
    """A JPEG's ringing leaves many values that cover no area."""
    if distinct > MOST_EDGE_VALUES:
        flat = cv2.morphologyEx(plane.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) == 0
        if flat.mean() > 0.7 and distinct - len(np.unique(plane[flat])) > MOST_EDGE_VALUES:
            raise RgbxError(f"has values that occur only along edges. {CURE}")
