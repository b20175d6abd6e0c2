"""The rough alignment: every zoom and turn is tried, and for each the FFT finds the best shift."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy import fft

from rgbx.base.parallel import ordered_map
from rgbx.data.alignment.edges import EdgeMaps, Pair

SIDE = 96
LEAST_STRENGTH = 7
"""Unrelated frames reach 5 to 6."""
REACH = 0.3
"""The greatest shift, as a share of each side."""


class Match(NamedTuple):
    homography: np.ndarray
    strength: float
    """How many deviations its correlation stands above those of the other shifts."""


class ShiftFinder:
    def __init__(self, maps: EdgeMaps) -> None:
        self._maps = maps
        self._reach = [int(REACH * side) for side in maps.size]
        self._padded = [cv2.getOptimalDFTSize(int((1 + REACH) * side) + 1) for side in maps.size]
        self._rgb = fft.rfft2(maps.rgb, self._padded)

    def strengths(self, homography: np.ndarray) -> np.ndarray:
        """Of each shift in working pixels. That of none is in the middle."""
        spectrum = (self._rgb * fft.rfft2(self._maps.x(homography), self._padded).conj()).sum(
            (0, 1)
        )
        rows, columns = (np.arange(-reach, reach + 1) for reach in self._reach)
        correlation = fft.irfft2(spectrum, self._padded)[rows][:, columns]
        return correlation / (correlation.std() or 1)

    def best(self, homography: np.ndarray) -> Match:
        strengths = self.strengths(homography)
        down, across = np.subtract(
            np.unravel_index(strengths.argmax(), strengths.shape), self._reach
        )
        step = np.array([[1, 0, across], [0, 1, down], [0, 0, 1]])
        return Match(self._maps.moved(homography, step), float(strengths.max()))


def search(
    pairs: Sequence[Pair], start: np.ndarray, tried: Iterable[tuple[float, float]]
) -> list[Match]:
    """The best shift for each zoom and turn, in degrees, about `start`, the strongest first."""
    maps = EdgeMaps(pairs, start, SIDE)
    finder, centre = ShiftFinder(maps), ((maps.size[1] - 1) / 2, (maps.size[0] - 1) / 2)

    def attempt(zoom_and_turn: tuple[float, float]) -> Match:
        zoom, degrees = map(float, zoom_and_turn)
        step = np.vstack([cv2.getRotationMatrix2D(centre, degrees, zoom), [0, 0, 1]])
        return finder.best(maps.moved(start, step))

    return sorted(ordered_map(attempt, tried), key=lambda match: -match.strength)
