"""The entries of a ROS `camera_info` file or an OpenCV storage file, under one set of names."""

import re
from typing import Any

import cv2
import numpy as np
from ruamel.yaml import YAML, YAMLError

from rgbx.base.errors import RgbxError
from rgbx.data.readers.split_lists import read_text
from rgbx.frames.files import File

LARGEST_FILE = 2**24
_KEYS = {
    "matrix": "cameramatrix|intrinsics?(?:matrix)?|mtx|k|m",
    "distortion": "dist(?:ortion)?(?:coeff(?:icient)?s?)?|d",
    "model": "distortionmodel|fisheyemodel",
    "rotation": "rectificationmatrix|rotation(?:matrix)?|r",
    "translation": "translation(?:vector)?|t",
    "projection": "projectionmatrix|p",
    "width": "(?:image)?width",
    "height": "(?:image)?height",
}
_CAMERAS = {"1": "1|left|l", "2": "2|right|r", "rgb": "rgb|colou?r", "x": "thermal|ir|depth"}


def read_entries(file: File) -> dict[str, Any]:
    """Keys are those of `_KEYS`, followed in a stereo file by 1, 2, rgb or x."""
    if len(text := read_text(file)) > LARGEST_FILE:
        raise RgbxError(f"has more than {LARGEST_FILE:,} characters, the limit for a calibration.")
    entries: dict[str, Any] = {}
    for key, value in (_opencv if "opencv" in text.lower() else _yaml)(text).items():
        plain = re.sub("[^a-z0-9]", "", str(key).lower())
        for name, pattern in _KEYS.items():
            for camera, words in {"": "", **_CAMERAS}.items():
                if re.fullmatch(f"(?:{pattern})(?:{words})|(?:{words})(?:{pattern})", plain):
                    entries.setdefault(
                        name + camera, value.get("data") if isinstance(value, dict) else value
                    )
    return entries


def numbers(entries: dict[str, Any], key: str, count: int | None = None) -> np.ndarray:
    try:
        values = np.array(entries[key], np.float64).ravel()
    except (KeyError, TypeError, ValueError):
        raise RgbxError(f"has no {key.rstrip('12')} as ROS or OpenCV writes it.") from None
    if values.size != (count or values.size) or not np.isfinite(values).all():
        raise RgbxError(f"has a {key.rstrip('12')} that is not {count or 'all'} numbers.")
    return values


def _yaml(text: str) -> dict[str, Any]:
    try:
        # `rostopic echo` ends each message with a line of dashes.
        content = next(YAML(typ="safe").load_all(re.sub(r"\A%YAML.*", "", text)), None)
    except (YAMLError, RecursionError):
        raise RgbxError("is not valid YAML.") from None
    return content if isinstance(content, dict) else {}


def _opencv(text: str) -> dict[str, Any]:
    try:
        storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        return {key: _value(storage.getNode(key)) for key in storage.root().keys()}  # noqa: SIM118
    except (cv2.error, SystemError):
        if "!!opencv" in text or text.startswith("<"):
            raise RgbxError("cannot be read by OpenCV. Give the file as it was written.") from None
    return _yaml(text)


def _value(node: cv2.FileNode) -> Any:
    if node.isMap():
        return None if node.getNode("dt").empty() else node.mat()
    if node.isSeq():
        return [node.at(position).real() for position in range(node.size())]
    return node.string() if node.isString() else node.real()
