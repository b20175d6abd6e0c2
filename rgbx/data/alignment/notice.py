"""A quick look at whether the cameras are in line, for every check of a data set."""

from collections.abc import Iterator

import numpy as np

from rgbx.data.alignment.edges import Pair, grey_pair, shrunk
from rgbx.data.alignment.search import LEAST_STRENGTH, search
from rgbx.frames.lenses import mean_distance
from rgbx.frames.pairs import Frame
from rgbx.frames.preprocessing import align
from rgbx.frames.sensor import Sensor

FRAMES, LEAST_FRAMES = 8, 3
SIDE, SMALLEST_SIDE = 192, 64
TRIED = ((1, 0), (1.07, 0), (0.93, 0), (1, 4), (1, -4))
"""Zooms and turns, each of which moves the image by more than the tolerance."""
TOLERANCE = 0.015
"""As a share of the longer side. MFNet's cameras are 0.006 apart."""
CURE = "Look at the contact sheet, and run `rgbx align`."


class AlignmentNotice:
    def __init__(self, sensor: Sensor) -> None:
        self._sensor, self._side = sensor, 0
        self._pairs: list[Pair] = []

    def add(self, frame: Frame) -> None:
        size = shrunk(frame.rgb.shape[:2], SIDE)
        if min(size) >= SMALLEST_SIDE and all(size == pair.rgb.shape for pair in self._pairs):
            readings = align(self._sensor, frame.x, frame.rgb.shape[:2], size)
            self._pairs.append(grey_pair(frame.rgb, readings, self._sensor.kind == "depth", SIDE))
            self._side = max(frame.rgb.shape[:2])

    def notes(self) -> Iterator[str]:
        if len(self._pairs) < LEAST_FRAMES:
            return
        best, *_ = search(self._pairs, np.eye(3), TRIED)
        size = self._pairs[0].rgb.shape
        share = mean_distance(best.homography, np.eye(3), size) / max(size)
        if best.strength < LEAST_STRENGTH:
            yield f"The two images' edges do not coincide: the cameras may be out of line. {CURE}"
        elif share > TOLERANCE:
            yield f"The cameras are out of line, by roughly {share * self._side:.0f} pixels. {CURE}"
