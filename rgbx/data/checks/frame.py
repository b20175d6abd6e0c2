"""Decoding, checking and measuring one raw frame."""

import hashlib
from typing import NamedTuple

import cv2
import numpy as np

from rgbx.base.errors import DataError, Problem, RgbxError
from rgbx.data.annotations.class_names import indices_by_name
from rgbx.data.annotations.class_tables import ClassTable
from rgbx.data.checks.palettes import Palette, used_palette
from rgbx.data.checks.smoothing import check_not_smoothed
from rgbx.data.checks.stuck_sensor import content_key
from rgbx.data.readers.raw import RawFrame
from rgbx.data.settings import DataSettings
from rgbx.data.splits.frame_ids import frame_id
from rgbx.data.splits.recordings import recording_title
from rgbx.frames.byte_order import looks_swapped
from rgbx.frames.conversion import converted
from rgbx.frames.decoding import DecodedImage, encode, rgb_pixels
from rgbx.frames.labels import LabelScheme, count_pixels
from rgbx.frames.opening import FileError, OpenedImage, naming_file, open_rgb, open_values, open_x
from rgbx.frames.pairs import Frame, pair_pixels, upright
from rgbx.frames.preprocessing import SMALLEST_SIDE, resize_label
from rgbx.frames.sensor import Sensor, x_pixels


class CheckedFrame(NamedTuple):
    frame: Frame
    id: str
    members: dict[str, bytes]
    """What a shard stores of it, by suffix."""
    inputs_digest: bytes
    label_digest: bytes
    palette: Palette
    class_pixels: np.ndarray
    rgb_moments: np.ndarray
    """(3, channels): the count, sum and sum of squares of the values."""
    x_moments: np.ndarray
    x_key: int | None

    @property
    def x_mean(self) -> float | None:
        count, total, _ = self.x_moments.sum(1).tolist()
        return total / count if count else None


def check_frame(
    raw: RawFrame, labels: LabelScheme, sensor: Sensor, settings: DataSettings
) -> CheckedFrame:
    """Raise a DataError that lists what is wrong with each of the frame's files."""
    opened, problems = _open(raw, settings.is_radiometric(sensor.kind))
    readable = not problems
    try:
        if "label" in opened:
            with naming_file(raw.label.name):
                _check_label_file(opened["label"], opened.get("rgb"))
                label = _label(opened["label"].picture, raw.table, labels, settings)
    except FileError as error:
        problems.append(error.problem)
    try:
        if "x" in opened:
            with naming_file(opened["x"].name):
                opened["x"] = in_common_unit(opened["x"], raw.name, sensor, settings)
        if readable:
            rgb, x = pair_pixels(opened["rgb"], opened.get("x"), sensor)
            with naming_file((raw.x or raw.rgb).name):
                _check_values(x, sensor)
        else:
            _check_apart(opened, sensor)
    except FileError as error:
        problems.append(error.problem)
    if problems:
        raise DataError(problems)

    size = settings.known.size if settings.known else None
    label = resize_label(label, size) if size else label
    images = {"rgb": opened["rgb"], "x": opened["x"]} if "x" in opened else {"rgbx": opened["rgb"]}
    stored = {role: image.stored() for role, image in images.items()} | {"label": encode(label)}
    x_moments = _moments(sensor.readings(x))
    return CheckedFrame(
        Frame(raw.name, rgb, x, label),
        frame_id(raw.name, rgb),
        {role + suffix: content for role, (suffix, content) in stored.items()},
        _digest(rgb, x),
        _digest(label),
        {} if raw.table else used_palette(opened["label"].picture),
        count_pixels(label, len(labels.classes)),
        _moments(rgb),
        x_moments,
        content_key(x, x_moments),
    )


def in_common_unit(
    x: OpenedImage, name: str, sensor: Sensor, settings: DataSettings
) -> OpenedImage:
    """Shards hold one unit, so a recording in another is converted."""
    unit = x.unit or settings.recording_units.get(recording_title(name), sensor.stored_unit)
    whole_degrees = sensor.temperature_unit and x.picture.pixels.dtype != sensor.dtype
    if not unit or not sensor.stored_unit or (unit == sensor.stored_unit and not whole_degrees):
        return x
    pixels = converted(x_pixels(x.picture, sensor.kind), unit, sensor)
    return OpenedImage(x.name, DecodedImage(pixels), None)


def _open(raw: RawFrame, radiometric: bool) -> tuple[dict[str, OpenedImage], list[Problem]]:
    """By role, those that can be opened, each the way up that the label is."""
    opened: dict[str, OpenedImage] = {}
    problems = []
    for role, source in (("label", raw.label), ("rgb", raw.rgb), ("x", raw.x)):
        try:
            if role == "rgb":
                image, inside = open_rgb(raw.rgb)
                opened |= {"x": inside} if inside and not raw.x else {}
            elif source is None:
                continue
            else:
                image = open_x(source, radiometric) if role == "x" else open_values(source)
            opened[role] = upright(image, opened["label"]) if "label" in opened else image
        except FileError as error:
            problems.append(error.problem)
    return opened, problems


def _label(
    picture: DecodedImage, table: ClassTable | None, labels: LabelScheme, settings: DataSettings
) -> np.ndarray:
    if table:
        return indices_by_name(picture, table, labels, settings.rename)
    if not settings.known and not settings.thin_classes:
        check_not_smoothed(picture)
    try:
        return labels.indices(picture)
    except RgbxError:
        if not settings.thin_classes:  # so that no one is advised to ignore in-between values
            check_not_smoothed(picture)
        raise


def _check_label_file(label: OpenedImage, rgb: OpenedImage | None) -> None:
    height, width = label.picture.pixels.shape[:2]
    if label.original and label.original[0] in (".jpg", ".jpeg"):
        raise RgbxError("is a JPEG, which blurs classes into others. Export labels as PNG.")
    if label.picture.orientation > 1:
        raise RgbxError("has an EXIF rotation. Save it upright, without the tag.")
    if rgb is not None and (other := rgb.picture.pixels.shape[:2]) != (height, width):
        raise RgbxError(
            f"is {height}x{width} and its RGB image {other[0]}x{other[1]} (height x width). "
            "Export the label at the RGB image's size."
        )
    if min(height, width) < SMALLEST_SIDE:
        raise RgbxError(
            f"is {height}x{width}. Give frames of {SMALLEST_SIDE} pixels a side or more."
        )


def _check_apart(opened: dict[str, OpenedImage], sensor: Sensor) -> None:
    """Check what is left of a pair, so that one pass finds every problem."""
    if "x" in opened:
        with naming_file(opened["x"].name):
            _check_values(x_pixels(opened["x"].picture, sensor.kind), sensor)
    if "rgb" in opened:
        with naming_file(opened["rgb"].name):
            rgb_pixels(opened["rgb"].picture)


def _check_values(x: np.ndarray, sensor: Sensor) -> None:
    if x.dtype.name != sensor.dtype:
        raise RgbxError(
            f"holds {x.dtype.name} {sensor.kind}, and most frames {sensor.dtype}. "
            "Export all frames in one format, or give their units in data.x_unit."
        )
    if looks_swapped(x.byteswap() if sensor.swap_bytes else x):
        raise RgbxError(
            "has its bytes swapped: it is far smoother in the other byte order. If all frames do, "
            f"set data.swap_bytes to {str(not sensor.swap_bytes).lower()}."
        )


def _digest(*arrays: np.ndarray) -> bytes:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(repr(array.shape).encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.digest()


def _moments(image: np.ndarray) -> np.ndarray:
    present, count = None, image.shape[0] * image.shape[1]
    if image.dtype.kind == "f" and (missing := np.isnan(np.atleast_3d(image)).any(2)).any():
        present = (~missing).view(np.uint8)
        count = cv2.countNonZero(present)
    mean, deviation = (values.ravel() for values in cv2.meanStdDev(image, mask=present))
    return count * np.stack([np.ones_like(mean), mean, mean**2 + deviation**2])
