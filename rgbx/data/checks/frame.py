"""Decoding, checking and measuring one raw frame."""

import hashlib
from typing import NamedTuple

import cv2
import numpy as np

from rgbx.base.errors import DataError, Problem, RgbxError
from rgbx.data.checks.palettes import Palette, used_palette
from rgbx.data.readers.raw import RawFrame
from rgbx.data.splits.frame_ids import frame_id
from rgbx.frames.decoding import encode, rgb_pixels
from rgbx.frames.labels import LabelScheme, count_pixels
from rgbx.frames.pairs import (
    FileError,
    Frame,
    OpenedImage,
    naming_file,
    open_source,
    pair_pixels,
    upright,
)
from rgbx.frames.preprocessing import SMALLEST_SIDE, Size, resize_label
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

    @property
    def x_mean(self) -> float | None:
        count, total, _ = self.x_moments.sum(1).tolist()
        return total / count if count else None


def check_frame(
    raw: RawFrame, labels: LabelScheme, sensor: Sensor, size: Size | None
) -> CheckedFrame:
    """Raise a DataError that lists what is wrong with each of the frame's files."""
    problems: list[Problem] = []
    opened: dict[str, OpenedImage] = {}
    for role, source in (("label", raw.label), ("rgb", raw.rgb), ("x", raw.x)):
        try:
            if source is not None:
                image = open_source(source)
                opened[role] = upright(image, opened["label"]) if "label" in opened else image
        except FileError as error:
            problems.append(error.problem)
    readable = not problems
    try:
        if "label" in opened:
            label = _label(opened["label"], opened.get("rgb"), labels)
    except FileError as error:
        problems.append(error.problem)
    try:
        if readable:
            rgb, x = pair_pixels(opened["rgb"], opened.get("x"), sensor)
            with naming_file((raw.x or raw.rgb).name):
                _check_type(x, sensor)
        else:
            _check_apart(opened, sensor)
    except FileError as error:
        problems.append(error.problem)
    if problems:
        raise DataError(problems)

    label = resize_label(label, size) if size else label
    images = {"rgb": opened["rgb"], "x": opened["x"]} if raw.x else {"rgbx": opened["rgb"]}
    stored = {role: image.stored() for role, image in images.items()} | {"label": encode(label)}
    return CheckedFrame(
        Frame(raw.name, rgb, x, label),
        frame_id(raw.name, rgb),
        {role + suffix: content for role, (suffix, content) in stored.items()},
        _digest(rgb, x),
        _digest(label),
        used_palette(opened["label"].picture),
        count_pixels(label, len(labels.classes)),
        _moments(rgb),
        _moments(sensor.readings(x)),
    )


def _label(label: OpenedImage, rgb: OpenedImage | None, labels: LabelScheme) -> np.ndarray:
    with naming_file(label.name):
        height, width = label.picture.pixels.shape[:2]
        if label.name.lower().endswith((".jpg", ".jpeg")):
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
        return labels.indices(label.picture)


def _check_apart(opened: dict[str, OpenedImage], sensor: Sensor) -> None:
    """Check what is left of a pair, so that one pass finds every problem."""
    if "x" in opened:
        with naming_file(opened["x"].name):
            _check_type(x_pixels(opened["x"].picture, sensor.kind), sensor)
    if "rgb" in opened:
        with naming_file(opened["rgb"].name):
            rgb_pixels(opened["rgb"].picture)


def _check_type(x: np.ndarray, sensor: Sensor) -> None:
    if x.dtype.name != sensor.dtype:
        raise RgbxError(
            f"holds {x.dtype.name} {sensor.kind}, and most frames {sensor.dtype}. "
            "Export all frames in one format."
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
