"""Where the rare classes lie, so that training can look there more often."""

from typing import NamedTuple

import numpy as np

from rgbx.base.parallel import ordered_map
from rgbx.data.shards import ShardReader
from rgbx.frames.labels import IGNORE

SPOTS_PER_FRAME = 32
STRIDE = 4


class RareClassMap(NamedTuple):
    """A pixel weighs one over its class's pixels in the split, so that all classes weigh alike."""

    chances: np.ndarray
    """(frames,): each frame's probability of being drawn."""
    spots: np.ndarray
    """(frames, SPOTS_PER_FRAME, 2): x and y in 0..1, as dense as the weights."""


def map_rare_classes(reader: ShardReader) -> RareClassMap:
    pixels = np.array(reader.manifest.splits["train"].class_pixels)
    weights = np.zeros(IGNORE + 1)
    weights[: len(pixels)] = 1 / np.maximum(pixels, 1)

    def locate(position: int) -> tuple[float, np.ndarray]:
        label = reader.label(position)[::STRIDE, ::STRIDE]
        running = weights[label].cumsum()
        marks = (np.arange(SPOTS_PER_FRAME) + 0.5) / SPOTS_PER_FRAME * running[-1]
        rows, columns = np.unravel_index(running.searchsorted(marks), label.shape)
        return running[-1], (np.column_stack([columns, rows]) + 0.5) / label.shape[::-1]

    masses, spots = zip(*ordered_map(locate, range(len(reader))), strict=True)
    # The root keeps a few frames from taking over. Frames with no label keep a trace of a chance.
    chances = np.sqrt(np.array(masses) + 1e-12)
    return RareClassMap(chances / chances.sum(), np.array(spots))
