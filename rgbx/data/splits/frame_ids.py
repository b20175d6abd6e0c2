"""A frame's id, which survives renaming, lossless conversion and a new second image or label."""

import hashlib
from collections.abc import Sequence

import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.base.parallel import ordered_map
from rgbx.base.progress import progress
from rgbx.data.readers.raw import RawFrame
from rgbx.frames.decoding import rgb_pixels
from rgbx.frames.opening import open_rgb, open_values
from rgbx.frames.pairs import upright


def frame_id(name: str, rgb: np.ndarray) -> str:
    """16 hex digits, of the RGB pixels. Blank images are all alike, so they go by their names."""
    blank = np.array_equal(rgb[1:], rgb[:-1])
    content = ascii(name).encode() if blank else np.ascontiguousarray(rgb).data
    return hashlib.sha256(content).hexdigest()[:16]


def raw_frame_ids(frames: Sequence[RawFrame]) -> list[str]:
    return list(progress(ordered_map(_raw_frame_id, frames), len(frames), "recognise"))


def _raw_frame_id(frame: RawFrame) -> str:
    """Empty for a file that cannot be read, which the checks report."""
    try:
        rgb, _ = open_rgb(frame.rgb)
        if rgb.picture.orientation > 1:
            rgb = upright(rgb, open_values(frame.label))
        return frame_id(frame.name, rgb_pixels(rgb.picture))
    except RgbxError:
        return ""
