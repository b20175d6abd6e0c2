"""Working out the second sensor from settings, layout and a sample of the frames."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.base.parallel import ordered_map
from rgbx.base.sampling import spread
from rgbx.data.readers.raw import RawData, RawFrame
from rgbx.data.settings import DataSettings
from rgbx.frames.pairs import fourth_channel, open_source, upright
from rgbx.frames.sensor import DepthUnit, Kind, Sensor, x_pixels

SAMPLED_FRAMES = 7
LEAST_OVERLAP = 0.01
METRES_BELOW, MILLIMETRES_ABOVE = 80, 600
"""Median depths between these could be centimetres."""


def detect_sensor(data: RawData, settings: DataSettings) -> Sensor:
    known = settings.known
    kind = settings.x_kind or data.x_kind or (known.x_kind if known else None)
    if kind is None:
        raise RgbxError(
            f"Nothing tells what the folder {data.folders['x']} holds. "
            "Set data.x_kind to thermal, depth or hha."
        )
    first_split = next(iter(data.splits.values()), [])
    frames = [first_split[position] for position in spread(len(first_split), SAMPLED_FRAMES)]
    sampled = ordered_map(lambda frame: _second_image(frame, kind), frames)
    images = [image for image in sampled if image is not None]
    dtype = (
        Counter(image.dtype.name for image in images).most_common(1)[0][0] if images else "uint8"
    )
    unit = settings.x_unit or data.x_unit
    if unit and kind != "depth":
        raise RgbxError(f"data.x_unit is for depth, and the second image is {kind}. Remove it.")
    if unit == "sunrgbd" and dtype != "uint16":
        raise RgbxError(f"SUN RGB-D's depth files are 16-bit, and these are {dtype}.")
    if kind == "depth" and unit is None and dtype != "uint8":
        unit = "mm" if dtype == "uint16" else _float_unit(images)
    zero_is_missing = settings.zero_is_missing
    if zero_is_missing is None:
        # A 16-bit thermal sensor never reads zero, but an 8-bit picture's coldest pixel does.
        usual = kind == "depth" or (kind == "thermal" and dtype == "uint16")
        zero_is_missing = known.zero_is_missing if known and known.x_kind == kind else usual
    return Sensor.model_validate(
        {
            "kind": kind,
            "dtype": dtype,
            "unit": unit,
            "zero_is_missing": zero_is_missing,
            "homography": settings.homography,
            "homography_sizes": settings.homography and _rig_sizes(frames, settings.homography),
        }
    )


def _second_image(frame: RawFrame, kind: Kind) -> np.ndarray | None:
    with suppress(RgbxError):  # the full pass reports it
        picture = open_source(frame.x or frame.rgb).picture
        return x_pixels(picture, kind) if frame.x else fourth_channel(picture)
    return None


def _rig_sizes(frames: Sequence[RawFrame], homography: list[list[float]]) -> list[list[int]] | None:
    sizes: Counter[tuple[tuple[int, ...], ...]] = Counter()
    for frame in frames:
        with suppress(RgbxError):  # the full pass reports it
            label = open_source(frame.label)
            x = upright(open_source(frame.x or frame.rgb), label)
            sizes[label.picture.pixels.shape[:2], x.picture.pixels.shape[:2]] += 1
    if not sizes:
        return None
    rgb_size, x_size = sizes.most_common(1)[0][0]
    covered = cv2.warpPerspective(np.ones(x_size, np.uint8), np.array(homography), rgb_size[::-1])
    if covered.mean() < LEAST_OVERLAP:
        raise RgbxError(
            "data.homography puts the second image outside the RGB image. "
            "It must map pixels of the second image to pixels of RGB."
        )
    return [list(rgb_size), list(x_size)]


def _float_unit(images: Sequence[np.ndarray]) -> DepthUnit:
    median = _median_depth(images)
    if METRES_BELOW <= median <= MILLIMETRES_ABOVE:
        raise RgbxError(f"The depth is typically {median:.0f}. Set data.x_unit to mm, cm or m.")
    return "m" if median < METRES_BELOW else "mm"


def _median_depth(images: Sequence[np.ndarray]) -> float:
    """As stored, or 0 if there is no reading."""
    unscaled = Sensor(
        kind="depth", dtype="float32", unit="mm", zero_is_missing=True, homography=None
    )
    readings = (values[~np.isnan(values)] for values in map(unscaled.readings, images))
    medians = [np.median(values) for values in readings if values.size]
    return float(np.median(medians)) if medians else 0
