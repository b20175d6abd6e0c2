"""Working out the settings of a user's own data, for them to look over."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rgbx.base.errors import DataError, Problem, RgbxError
from rgbx.base.parallel import ordered_map
from rgbx.base.progress import progress
from rgbx.data.detection.sensor import detect_sensor
from rgbx.data.readers.catalogue import read_dataset
from rgbx.data.readers.class_list import read_class_list
from rgbx.data.readers.raw import RawData, RawFrame
from rgbx.data.settings import DataSettings
from rgbx.data.splits.hold_out import default_grouping
from rgbx.frames.decoding import single_channel
from rgbx.frames.labels import MAX_CLASSES, count_pixels, whole_numbers
from rgbx.frames.pairs import FileError, naming_file, open_source

MOST_EDGE_VALUES = 8
UNSMOOTHED = "Save labels as PNG with no smoothing, one value for each class."
_PLACES = np.array([2**16, 2**8, 1], np.int32)
USUAL_IGNORE = 255

Value = int | tuple[int, ...]
"""A label's id, or its colour."""


def detect_settings(path: Path, given: DataSettings) -> dict[str, Any]:
    """What `given` leaves open. For a public data set, it only checks that the layout is known."""
    data = read_dataset(path, given)
    if given.known:
        return {}
    if not data.splits:
        raise DataError(data.problems)
    sensor = detect_sensor(data, given)
    found: dict[str, Any] = {f"{role}_folder": name for role, name in data.folders.items()}
    if found.get("rgb_folder") == found.get("x_folder"):
        found = {}
    found["x_kind"] = sensor.kind
    if sensor.unit:
        found["x_unit"] = sensor.unit
    found |= {"zero_is_missing": sensor.zero_is_missing, "homography": None}
    if not (given.classes and (given.label_ids or given.colours)):
        found |= _classes(data, given)
    if data.held_out:
        frames = [f for split in ("train", *data.held_out) for f in data.splits[split]]
        found["split_by"] = default_grouping(frames, given)
        found |= {"val_fraction": given.val_fraction, "test_fraction": given.test_fraction}
    return {
        key: value
        for key, value in found.items()
        if key not in given.model_fields_set or getattr(given, key) is None
    }


def _classes(data: RawData, given: DataSettings) -> dict[str, Any]:
    values = _label_values(data)
    names, listed_ids = (given.classes, None) if given.classes else read_class_list(data.files)
    coloured = any(isinstance(value, tuple) for value in values)
    ignore: list[Any] = given.ignore if given.ignore is not None else []
    found: dict[str, Any]
    if coloured:
        colours = sorted({v if isinstance(v, tuple) else (v, v, v) for v in values})
        kept = given.colours or [list(colour) for colour in colours if list(colour) not in ignore]
        if names and not given.colours:
            raise RgbxError(
                f"The labels are colour-coded, and nothing tells which class has which of {kept}. "
                "Set data.classes, and data.colours in the same order."
            )
        found = {"classes": names or [f"colour_{r}_{g}_{b}" for r, g, b in kept], "colours": kept}
        has_background = kept[:1] == [[0, 0, 0]]
    else:
        ids = sorted(value for value in values if isinstance(value, int) and value not in ignore)
        # In a mask of two values, 255 is the object.
        if given.ignore is None and len(ids) > 2 and ids[-1] == USUAL_IGNORE and ids[-2] < 127:
            ignore = [ids.pop()]
        ids = given.label_ids or listed_ids or (_ids_of(names, ids) if names else ids)
        found = {"classes": names or [f"class_{value}" for value in ids], "label_ids": ids}
        has_background = ids[:1] == [0]
    classes = found["classes"]
    if len(classes) < 2:
        raise RgbxError(
            f"The labels hold only {sorted(values, key=str)}, and training needs two classes."
        )
    if has_background and not names:
        classes[0] = "background"
    ignore = [value for value in ignore if value not in found.get("label_ids", ())]
    return found | {"ignore": ignore, "background": classes[0] if has_background else None}


def _ids_of(names: list[str], found: list[int]) -> list[int]:
    if len(found) == len(names):
        return found
    if found[:1] == [0] and found[-1] < len(names):
        return list(range(len(names)))
    raise RgbxError(
        f"There are {len(names)} class names, and the labels hold the values {found}. Set "
        "data.label_ids to each class's value, and data.ignore to the values that are no class."
    )


def _label_values(data: RawData) -> set[Value]:
    frames = [frame for frames in data.splits.values() for frame in frames]
    values: set[Value] = set()
    problems = []
    results = progress(ordered_map(_values_in, frames), len(frames), "labels")
    for frame, found in zip(frames, results, strict=True):
        if isinstance(found, Problem):
            problems.append(found)
        elif len(values := values | found) > MAX_CLASSES + 1:
            raise RgbxError(
                f"With {frame.label.name} the labels hold more than {MAX_CLASSES} values, the "
                f"limit on classes. {UNSMOOTHED}"
            )
    if problems and len(values) < 2:  # otherwise the full pass reports them with the rest
        raise DataError(data.problems + problems)
    return values


def _values_in(frame: RawFrame) -> set[Value] | Problem:
    try:
        pixels = open_source(frame.label).picture.pixels
        grey = single_channel(pixels)
        with naming_file(frame.label.name):
            plane = (
                pixels[..., :3].astype(np.int32) @ _PLACES if grey is None else whole_numbers(grey)
            )
    except FileError as error:
        return error.problem
    found = _distinct(plane)
    if len(found) > MOST_EDGE_VALUES:
        flat = cv2.morphologyEx(plane.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((3, 3))) == 0
        if flat.mean() > 0.7 and len(found) - len(np.unique(plane[flat])) > MOST_EDGE_VALUES:
            raise RgbxError(
                f"{frame.label.name} has values that occur only along edges. {UNSMOOTHED}"
            )
    found = found[: 2 * MAX_CLASSES]
    return {(c >> 16, c >> 8 & 255, c & 255) for c in found} if grey is None else set(found)


def _distinct(plane: np.ndarray) -> list[int]:
    if plane.dtype == np.uint8:
        return np.flatnonzero(count_pixels(plane, 256)).tolist()
    return np.unique(plane).tolist()
