"""What two unlike sensors have in common: where edges are, and which way they run."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from rgbx.frames.lenses import resizing
from rgbx.frames.preprocessing import Size, resize, resize_readings

FAINT_EDGE = 1.5
"""In mean gradients. Stronger edges all count alike."""
BORDER = 0.02
"""The share of each side that is left out, since cameras put frames and captions there."""


class Pair(NamedTuple):
    """Two grey float32 images, with NaN where there is no reading."""

    rgb: np.ndarray
    x: np.ndarray


def grey_pair(rgb: np.ndarray, readings: np.ndarray, is_depth: bool, longest_side: int) -> Pair:
    """The second image may have any size. Both are shrunk where they are larger than needed."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    grey = np.sqrt(resize(grey, shrunk(grey.shape, longest_side)), dtype=np.float32)
    x = resize_readings(readings, shrunk(readings.shape[:2], longest_side))[..., 0]
    return Pair(_without_border(grey), _without_border(np.log(x.clip(min=1e-3)) if is_depth else x))


def shrunk(size: Sequence[int], longest_side: float) -> Size:
    factor = min(1, longest_side / max(size))
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


class EdgeMaps:
    """Frames of one rig at one working size. Homographies are between the pairs' own pixels."""

    def __init__(self, pairs: Sequence[Pair], homography: np.ndarray, longest_side: int) -> None:
        """`homography` need only be rough: it tells how far to shrink the second images."""
        self.rgb_size, self.x_size = (image.shape for image in pairs[0])
        self.size = shrunk(self.rgb_size, longest_side)
        self._to_working = resizing(self.rgb_size, self.size)
        zoom = np.sqrt(
            abs(np.linalg.det((self._to_working @ homography)[:2, :2] / homography[2, 2]))
        )
        small = shrunk(self.x_size, zoom * max(self.x_size))
        self._from_small = resizing(small, self.x_size)
        self._x = [resize_readings(pair.x, small)[..., 0] for pair in pairs]
        self.rgb = np.array([edges(resize(pair.rgb, self.size)) for pair in pairs])

    def x(self, homography: np.ndarray) -> np.ndarray:
        """(frames, 2, h, w), as `rgb` is."""
        working = self._to_working @ homography @ self._from_small
        return np.array([edges(_warped(image, working, self.size)) for image in self._x])

    def agreement(self, homography: np.ndarray) -> float:
        return float(np.vdot(self.rgb, self.x(homography)))

    def moved(self, homography: np.ndarray, step: np.ndarray) -> np.ndarray:
        """After a further homography in working pixels."""
        result = np.linalg.inv(self._to_working) @ step @ self._to_working @ homography
        return result / result[2, 2]


def edges(image: np.ndarray) -> np.ndarray:
    """(2, h, w): the gradient with its angle doubled, so that light-to-dark is dark-to-light."""
    across, down = (cv2.Scharr(image, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    present = np.isfinite(across + down)
    across, down = np.where(present, across, 0), np.where(present, down, 0)
    strength = across**2 + down**2
    faint = (FAINT_EDGE * np.sqrt(strength).sum() / max(1, np.count_nonzero(present))) ** 2
    weight = 1 / (strength + np.float32(faint + 1e-20))
    planes = (across**2 - down**2) * weight, 2 * across * down * weight
    # Without its local mean, or every room would match every other by its uprights.
    return np.array([(plane - cv2.blur(plane, (9, 9))) * present for plane in planes])


def _warped(image: np.ndarray, homography: np.ndarray, size: Size) -> np.ndarray:
    return cv2.warpPerspective(image, homography, size[::-1], borderValue=np.nan)


def _without_border(image: np.ndarray) -> np.ndarray:
    down, across = (int(np.ceil(BORDER * side)) for side in image.shape)
    inner = np.full(image.shape, np.nan, np.float32)
    inner[down:-down, across:-across] = image[down:-down, across:-across]
    return inner
