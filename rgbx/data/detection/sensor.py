"""Working out the second sensor from settings, layout and a sample of the frames."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from rgbx.base.errors import RgbxError, suggest
from rgbx.base.parallel import ordered_map
from rgbx.base.sampling import even_sample
from rgbx.data.alignment.calibration import calibrated_rig
from rgbx.data.readers.raw import RawData, RawFrame, RawPair
from rgbx.data.settings import OTHERS, DataSettings
from rgbx.data.splits.recordings import recording_title
from rgbx.frames.byte_order import looks_rotated, looks_swapped
from rgbx.frames.lenses import warp
from rgbx.frames.opening import open_pair, open_rgb, open_values, open_x
from rgbx.frames.pairs import fourth_channel, upright
from rgbx.frames.preprocessing import Size
from rgbx.frames.sensor import Kind, Sensor, x_pixels
from rgbx.frames.units import COUNTED, KELVINS, DepthUnit, Unit, unit_name

SAMPLED_FRAMES = 7
LEAST_OVERLAP = 0.01
METRES_BELOW, MILLIMETRES_ABOVE = 80, 600
"""Median depths between these could be centimetres."""
LEAST_COUNTS = 1000
"""A 16-bit thermal frame that stays below holds degrees, or eight bits."""
MANY_VALUES = 16


class _Sample(NamedTuple):
    pixels: np.ndarray
    unit: Unit | None


def detect_sensor(data: RawData, settings: DataSettings) -> Sensor:
    known = settings.known
    kind = settings.x_kind or data.x_kind or (known.x_kind if known else None)
    if kind is None:
        place = f"the folder {data.folders['x']} holds" if data.folders else "the second image is"
        raise RgbxError(f"Nothing tells what {place}. Set data.x_kind to thermal, depth or hha.")
    pairs = next(iter(data.splits.values()), None) or data.pairs()
    stated, usual = _usual_frames(data, pairs, settings)
    sampled = ordered_map(
        lambda pair: _second_image(pair, kind, settings), even_sample(usual, SAMPLED_FRAMES)
    )
    samples = [sample for sample in sampled if sample]
    images = [sample.pixels for sample in samples]
    if settings.swap_bytes:
        images = [image.byteswap() for image in images]
    dtype = Counter([image.dtype.name for image in images] or ["uint8"]).most_common(1)[0][0]
    if settings.swap_bytes and dtype != "uint16":
        raise RgbxError(f"data.swap_bytes is for 16-bit images, and these are {dtype}. Remove it.")
    unit = stated or data.x_unit or next((sample.unit for sample in samples if sample.unit), None)
    if kind == "depth" and unit is None and dtype != "uint8":
        unit = _integer_unit(images, settings) if dtype == "uint16" else _float_unit(images)
    _check_units(unit, kind, dtype, settings)
    if unit in KELVINS and unit not in COUNTED:
        dtype = "float32"  # whole degrees are unsigned or not, as the weather is
    zero_is_missing = settings.zero_is_missing
    if zero_is_missing is None:
        # A sensor's counts are never zero, but an 8-bit picture's coldest pixel is.
        counts = dtype == "uint16" and max(image.max() for image in images) >= LEAST_COUNTS
        likely = kind == "depth" or (kind == "thermal" and bool(counts))
        zero_is_missing = known.zero_is_missing if known and known.x_kind == kind else likely
    return Sensor.model_validate(
        {
            "kind": kind,
            "dtype": dtype,
            "unit": None,
            "temperature_unit" if unit in KELVINS else "unit": unit,
            "zero_is_missing": zero_is_missing,
            "swap_bytes": settings.swap_bytes,
            **_alignment(data, even_sample(pairs, SAMPLED_FRAMES), kind, settings),
        }
    )


def check_named_recordings(data: RawData, settings: DataSettings) -> None:
    titles = (
        {recording_title(pair.name) for pair in data.pairs()} if settings.recording_units else set()
    )
    for title in settings.recording_units.keys() - titles:
        raise RgbxError(f"data.x_unit: there is no recording {title!r}. {suggest(title, titles)}")


def _usual_frames(
    data: RawData, pairs: Sequence[RawFrame | RawPair], settings: DataSettings
) -> tuple[Unit | None, Sequence[RawFrame | RawPair]]:
    """The unit to which all are brought, if it is stated, and frames that are in it."""
    if not isinstance(settings.x_unit, dict):
        return settings.x_unit, pairs
    units, every = settings.recording_units, data.pairs()
    if others := [pair for pair in every if recording_title(pair.name) not in units]:
        return settings.x_unit.get(OTHERS), others
    first = next(iter(units.values()), None)
    return first, [pair for pair in every if units[recording_title(pair.name)] == first]


def _check_units(unit: Unit | None, kind: Kind, dtype: str, settings: DataSettings) -> None:
    for one in filter(None, (unit, *settings.recording_units.values())):
        if kind != (fitting := "thermal" if one in KELVINS else "depth"):
            raise RgbxError(
                f"data.x_unit {unit_name(one)} is for {fitting}, and the second image is {kind}."
            )
    if settings.recording_units and not unit:
        raise RgbxError(f"Give the unit of the remaining recordings too, in data.x_unit.{OTHERS}.")
    if unit == "sunrgbd" and dtype != "uint16":
        raise RgbxError(f"SUN RGB-D's depth files are 16-bit, and these are {dtype}.")


def _second_image(pair: RawFrame | RawPair, kind: Kind, settings: DataSettings) -> _Sample | None:
    with suppress(RgbxError):  # the full pass reports it
        if pair.x:
            image = open_x(pair.x, settings.is_radiometric(kind))
            return _Sample(x_pixels(image.picture, kind), image.unit)
        rgb, inside = open_rgb(pair.rgb)
        return (
            _Sample(inside.picture.pixels, inside.unit)
            if inside
            else _Sample(fourth_channel(rgb.picture), None)
        )
    return None


def _alignment(
    data: RawData, pairs: Sequence[RawFrame | RawPair], kind: Kind, settings: DataSettings
) -> dict[str, Any]:
    homography, lenses = settings.homography, None
    sizes = _rig_sizes(pairs, kind, settings) if homography or settings.calibration else None
    if not sizes:
        return {"homography": homography}
    rgb_size, x_size = sizes
    if settings.calibration:
        lenses, calibrated = calibrated_rig(settings.calibration, data.files, rgb_size, x_size)
        homography = homography or [[float(f"{value:.9g}") for value in row] for row in calibrated]
    assert homography
    if warp(np.ones(x_size, np.uint8), homography, lenses, rgb_size).mean() < LEAST_OVERLAP:
        cure = "It must map pixels of the second image to pixels of RGB."
        if not settings.homography:
            cure = "Its distance must be in the unit of its baseline."
        setting = "homography" if settings.homography else "calibration"
        raise RgbxError(f"data.{setting} puts the second image outside the RGB image. {cure}")
    return {"homography": homography, "homography_sizes": sizes, "lenses": lenses}


def _rig_sizes(
    pairs: Sequence[RawFrame | RawPair], kind: Kind, settings: DataSettings
) -> tuple[Size, Size] | None:
    sizes: Counter[tuple[Size, Size]] = Counter()
    for pair in pairs:
        with suppress(RgbxError):  # the full pass reports it
            rgb, second = open_pair(pair.rgb, pair.x, settings.is_radiometric(kind))
            x = second or rgb
            rgb = open_values(pair.label) if isinstance(pair, RawFrame) else upright(rgb, x)
            sizes[rgb.picture.pixels.shape[:2], upright(x, rgb).picture.pixels.shape[:2]] += 1
    return sizes.most_common(1)[0][0] if sizes else None


def _integer_unit(images: Sequence[np.ndarray], settings: DataSettings) -> DepthUnit:
    rotated = all(looks_rotated(image) and not looks_swapped(image) for image in images)
    if not rotated or len(np.unique(images[0])) < MANY_VALUES:
        return "mm"
    if settings.dataset == "sunrgbd":
        return "sunrgbd"
    raise RgbxError(
        "Nearly every depth value is a multiple of 8, as in SUN RGB-D's files, whose bits are "
        "rotated. Set data.x_unit to sunrgbd, or else to mm."
    )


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
