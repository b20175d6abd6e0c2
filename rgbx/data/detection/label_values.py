"""How many pixels each value in a data set's label files covers."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rgbx.base.errors import DataError, Problem, RgbxError
from rgbx.base.parallel import ordered_map
from rgbx.base.progress import progress
from rgbx.data.checks.smoothing import CURE, check_not_compressed, check_not_smoothed
from rgbx.data.readers.raw import RawFrame
from rgbx.frames.decoding import single_channel
from rgbx.frames.labels import MAX_CLASSES, NEGATIVE, count_pixels, label_plane
from rgbx.frames.opening import FileError, naming_file, open_values

Value = int | tuple[int, ...]
"""A label's id, or its colour."""


def count_values(
    frames: Sequence[RawFrame], earlier: list[Problem], thin_classes: bool
) -> Counter[Value]:
    """`earlier` problems are raised with those that leave nothing to count."""
    values: Counter[Value] = Counter()
    problems = []
    results = ordered_map(lambda frame: _values_in(frame, thin_classes), frames)
    for frame, found in zip(frames, progress(results, len(frames), "labels"), strict=True):
        if isinstance(found, Problem):
            problems.append(found)
            continue
        values.update(found)
        if len(values) > MAX_CLASSES + 1:
            raise RgbxError(
                f"With {frame.label.name} the labels hold more than {MAX_CLASSES} values, the "
                f"limit on classes. {CURE}"
            )
    # A smoothed file that passed would give classes of its own. Other faults wait for the checks.
    if problems and (len(values) < 2 or any(CURE in problem.message for problem in problems)):
        raise DataError(earlier + problems)
    return values


def _values_in(frame: RawFrame, thin_classes: bool) -> dict[Value, int] | Problem:
    try:
        picture = open_values(frame.label).picture
        grey = single_channel(picture.pixels)
        with naming_file(frame.label.name):
            plane = label_plane(picture.pixels if grey is None else grey)
            found, counts = _distinct(plane)
            if not thin_classes:
                check_not_smoothed(picture)
                check_not_compressed(plane, len(found))
    except FileError as error:
        return error.problem
    pixels = dict(zip(found[: 2 * MAX_CLASSES].tolist(), counts.tolist(), strict=False))
    if grey is None:
        return {(c >> 16, c >> 8 & 255, c & 255): count for c, count in pixels.items()}
    return {value: count for value, count in pixels.items() if value != NEGATIVE}


def _distinct(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if plane.dtype != np.uint8:
        return np.unique(plane, return_counts=True)
    counts = count_pixels(plane, 256)
    return np.flatnonzero(counts), counts[counts > 0]
