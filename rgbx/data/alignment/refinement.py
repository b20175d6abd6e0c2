"""The fine alignment: the homography under which blocks of edges agree best."""

from itertools import product

import cv2
import numpy as np
from scipy import ndimage, optimize

from rgbx.data.alignment.edges import EdgeMaps

BLOCKS = 16
"""Along each side."""
REACH = 4
"""Working pixels, in one round."""
STIFFNESS = 0.002
"""The share of the agreement that a working pixel of keystone or shear must gain, squared."""


def refine(
    maps: EdgeMaps, homography: np.ndarray, is_rigid: bool, frames: slice = slice(None)
) -> np.ndarray:
    """If `is_rigid`, only by shift, zoom and turn."""
    agreement = _agreement(maps.rgb[frames], maps.x(homography)[frames])
    agreement /= agreement.sum(0).max().clip(min=1e-9)
    height, width = maps.size
    steps = (np.arange(BLOCKS) + 0.5) / BLOCKS
    centres = np.stack(np.meshgrid(steps * width, steps * height), -1).reshape(-1, 2) - 0.5
    modes = _modes(2 * (centres + 0.5 - (width / 2, height / 2)) / max(maps.size))
    modes = modes[..., :4] if is_rigid else modes
    splines = ndimage.spline_filter1d(ndimage.spline_filter1d(agreement, axis=1), axis=2)
    blocks = np.arange(len(centres))

    def cost(weights: np.ndarray) -> float:
        across, down = (modes @ weights).T + REACH
        found = ndimage.map_coordinates(
            splines, [blocks, down, across], mode="nearest", prefilter=False
        )
        return float(STIFFNESS * (weights[4:] ** 2).sum() - found.sum())

    first = np.zeros(modes.shape[-1])
    first[1::-1] = np.subtract(
        np.unravel_index(agreement.sum(0).argmax(), agreement.shape[1:]), REACH
    )
    weights = optimize.minimize(cost, first, method="BFGS", options={"gtol": 1e-3}).x
    step, _ = cv2.findHomography(centres, centres + modes @ weights)
    return homography if step is None else maps.moved(homography, step)


def _agreement(rgb: np.ndarray, x: np.ndarray) -> np.ndarray:
    """(blocks, shifts down, shifts across), summed over the frames."""
    height, width = rgb.shape[2:]
    padded = np.pad(rgb, ((0, 0), (0, 0), (REACH, REACH), (REACH, REACH)))
    found = np.empty((BLOCKS**2, 2 * REACH + 1, 2 * REACH + 1))
    for down, across in product(range(2 * REACH + 1), repeat=2):
        products = np.einsum(
            "nchw,nchw->hw", padded[..., down : down + height, across : across + width], x
        )
        found[:, down, across] = cv2.resize(
            products, (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA
        ).ravel()
    return found


def _modes(places: np.ndarray) -> np.ndarray:
    """(places, 2, 8): two shifts, zoom and turn; then two shears and two keystones."""
    x, y = places.T
    one, zero = np.ones_like(x), np.zeros_like(x)
    across = [one, zero, x, -y, x, y, x * x, x * y]
    down = [zero, one, y, x, -y, x, x * y, y * y]
    return np.array([across, down]).transpose(2, 0, 1)
