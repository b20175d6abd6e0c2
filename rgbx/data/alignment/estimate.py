"""The homography that a rig's frames tell, and how sure it is."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from rgbx.base.sampling import even_sample
from rgbx.data.alignment.edges import EdgeMaps, Pair
from rgbx.data.alignment.refinement import refine
from rgbx.data.alignment.search import LEAST_STRENGTH, search
from rgbx.frames.lenses import mean_distance

SEARCHED_FRAMES = 12
ZOOMS = 1.05 ** np.arange(-19, 15)
"""0.4 to 2."""
DEGREES = range(-12, 13, 3)
SIDE, ROUNDS = 160, 4
"""Any finer, and distant foliage would count for more than the outlines of near objects."""
JUDGING_SIDE = 320
LEAST_GAIN = 1.15
"""What shear and keystone must bring. A road's parallax alone brings less."""
LEAST_LEAD = 1.3
ELSEWHERE, GREATEST_SPREAD = 0.08, 0.012
"""As shares of the RGB image's longer side."""


class Estimate(NamedTuple):
    homography: np.ndarray
    spread: float | None
    """RGB pixels between what the two halves of the frames tell."""
    doubt: str | None


def estimate(pairs: Sequence[Pair], start: np.ndarray) -> Estimate:
    searched = even_sample(pairs, SEARCHED_FRAMES)
    best, *others = search(searched, start, product(ZOOMS, DEGREES))
    size = pairs[0].rgb.shape
    maps, fine = (EdgeMaps(pairs, best.homography, side) for side in (SIDE, JUDGING_SIDE))
    rigid, free = (_refined(maps, best.homography, is_rigid) for is_rigid in (True, False))
    is_rigid = fine.agreement(free) < LEAST_GAIN * fine.agreement(rigid)
    found = rigid if is_rigid else free
    halves = [refine(maps, found, is_rigid, slice(first, None, 2)) for first in (0, 1)]
    apart = mean_distance(halves[0], halves[1], size) if len(pairs) > 1 else None
    far = (
        one for one in others if mean_distance(one.homography, found, size) > ELSEWHERE * max(size)
    )
    doubt = None
    if best.strength < LEAST_STRENGTH:
        doubt = "the two images have too few edges in common"
    elif best.strength < LEAST_LEAD * next(far, best).strength:
        doubt = "quite another alignment fits nearly as well"
    elif apart is None:
        doubt = "one frame cannot be checked against another"
    elif apart > GREATEST_SPREAD * max(size):
        doubt = "one half of the frames disagrees with the other"
    return Estimate(found, apart, doubt)


def _refined(maps: EdgeMaps, homography: np.ndarray, is_rigid: bool) -> np.ndarray:
    for _ in range(ROUNDS):
        homography = refine(maps, homography, is_rigid)
    return homography
