"""Answering a server's requests, whose images are base64 text, bytes or arrays, and never paths.

Registered versions import `rgbx.prediction.requests.answer`, so that name is a stored format.
"""

import base64
import binascii
from collections.abc import Mapping
from typing import Any

import numpy as np

from rgbx.base.errors import RgbxError, suggest
from rgbx.frames.opening import Encoded
from rgbx.inference.segmenter import ImageLike, Segmenter
from rgbx.prediction.outputs import confidence_pixels, encoded

FIELDS = ("rgb", "x", "x_unit", "confidence")
MOST_PAIRS = 256
FORM = 'Give {"rgb": IMAGE, "x": IMAGE}, each an array or an image file in base64.'


def answer(segmenter: Segmenter, request: object) -> Any:
    """One pair, or a list of them. Arrays are answered with arrays, and files with PNG files."""
    if isinstance(request, Mapping) and _is_column(request.get("rgb")):
        if not all(np.shape(column) == request["rgb"].shape for column in request.values()):
            raise RgbxError("Every field must have as many values as rgb.")
        request = [
            dict(zip(request, row, strict=True)) for row in zip(*request.values(), strict=True)
        ]
    if not isinstance(request, list):
        return _answer_pair(segmenter, request)
    if not 0 < len(request) <= MOST_PAIRS:
        raise RgbxError(f"A request holds 1 to {MOST_PAIRS} pairs, not {len(request)}. {FORM}")
    answers = []
    for number, pair in enumerate(request, 1):
        try:
            answers.append(_answer_pair(segmenter, pair, as_files=True))
        except RgbxError as error:
            raise RgbxError(f"Pair {number}: {error}") from None
    return answers


def _answer_pair(segmenter: Segmenter, pair: object, as_files: bool = False) -> Any:
    if not isinstance(pair, Mapping):
        raise RgbxError(FORM)
    if unknown := [key for key in pair if key not in FIELDS]:
        raise RgbxError(f"{str(unknown[0])[:40]!r} is not a field. {suggest(unknown[0], FIELDS)}")
    rgb, x, unit, wanted = (_plain(pair.get(field)) for field in FIELDS)
    if rgb is None:
        raise RgbxError(f"rgb is missing. {FORM}")
    if not isinstance(wanted, bool | None):
        raise RgbxError("confidence is true or false.")
    images = _image(rgb, "rgb"), None if x is None else _image(x, "x")
    unit = None if unit is None else str(unit)[:40]
    as_files = as_files or isinstance(images[0], Encoded)
    if not wanted:
        mask = segmenter.predict(*images, unit)
        return {"mask": _as_text(mask)} if as_files else mask
    mask, confidence = segmenter.predict_with_confidence(*images, unit)
    if as_files:
        return {"mask": _as_text(mask), "confidence": _as_text(confidence_pixels(confidence))}
    return {"mask": mask, "confidence": confidence}


def _is_column(value: object) -> bool:
    """MLflow turns `instances` into one array of text for each field."""
    return isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "UO"


def _plain(value: Any) -> Any:
    """A server wraps single values in arrays, and fills a table's gaps with NaN."""
    if isinstance(value, np.ndarray | np.generic) and value.size == 1 and value.ndim < 2:
        value = value.item()
    return None if isinstance(value, float) and np.isnan(value) else value


def _image(value: Any, name: str) -> ImageLike:
    if isinstance(value, str):
        try:
            value = base64.b64decode("".join(value.split()), validate=True)
        except (binascii.Error, ValueError):
            raise RgbxError(f"{name} is not base64. {FORM}") from None
    if isinstance(value, bytes):
        return Encoded(name, value)
    try:
        return np.asarray(value)
    except ValueError:
        raise RgbxError(f"{name} has rows of different lengths.") from None


def _as_text(pixels: np.ndarray) -> str:
    return base64.b64encode(encoded(pixels)).decode()
