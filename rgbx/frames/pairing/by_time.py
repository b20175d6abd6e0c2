"""Pairing two cameras' frames by their times, which are whole nanoseconds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from rgbx.base.errors import RgbxError

SECOND = 10**9
GREATEST_DEFAULT_OFFSET = SECOND // 20
ROUNDING = SECOND // 1000
"""Containers keep times in milliseconds."""


@dataclass
class TimePairing:
    partners: dict[int, int] = field(default_factory=dict)
    """Positions of RGB frames, and of their second images."""
    offsets: list[int] = field(default_factory=list)
    """How much later each second image is."""
    tolerance: int = 0
    left_out: tuple[int, int] = (0, 0)
    """RGB frames, and second images."""
    usual_gap: int = 0
    """The median time from an RGB frame to the nearest second image, paired or not."""

    def report(self) -> str:
        low, median, high = np.percentile(self.offsets, [0, 50, 100]) / ROUNDING
        rgb, x = self.left_out
        unpaired = f" Without a partner: {rgb} RGB and {x} second images." if rgb or x else ""
        return (
            f"{len(self.offsets)} frames are paired by time, "
            f"within {self.tolerance / ROUNDING:.4g} ms. "
            f"The second image is {median:+.1f} ms later ({low:+.1f} to {high:+.1f}).{unpaired}"
        )

    def failure(self, setting: str) -> RgbxError:
        cure = f"Allow that with {setting}."
        if self.usual_gap > SECOND:
            cure = "The cameras share no clock, or did not run together."
        return RgbxError(
            f"No RGB frame has a second image within {self.tolerance / ROUNDING:.3g} ms: the "
            f"nearest is typically {self.usual_gap / SECOND:.4g} s away. {cure}"
        )


def pair_by_time(
    rgb_times: Sequence[int],
    x_times: Sequence[int],
    max_offset: float | None = None,
    needed: Collection[int] = (),
) -> TimePairing:
    """Frames pair if each is the other's nearest, at most `max_offset` seconds away.

    By default that is half the slower camera's period, so a dropped frame's partner stays alone.
    An RGB frame in `needed` takes its nearest even if another is nearer to that.
    """
    rgb, x = np.array(rgb_times, np.int64), np.array(x_times, np.int64)
    tolerance = _default_tolerance(rgb, x) if max_offset is None else round(max_offset * SECOND)
    nearest = _nearest(rgb, x)
    offsets = x[nearest] - rgb
    wanted = _nearest(x, rgb)[nearest] == np.arange(len(rgb))
    wanted[list(needed)] = True
    paired = np.flatnonzero(wanted & (np.abs(offsets) <= tolerance))
    partners = dict(zip(paired.tolist(), nearest[paired].tolist(), strict=True))
    left_out = len(rgb) - len(partners), len(x) - len(set(partners.values()))
    usual_gap = round(np.median(np.abs(offsets)))
    return TimePairing(partners, offsets[paired].tolist(), tolerance, left_out, usual_gap)


def combined(pairings: Sequence[TimePairing]) -> TimePairing:
    """Of several recordings, for their report."""
    rgb, x = np.sum([pairing.left_out for pairing in pairings], 0).tolist()
    return TimePairing(
        offsets=[offset for pairing in pairings for offset in pairing.offsets],
        tolerance=max(pairing.tolerance for pairing in pairings),
        left_out=(rgb, x),
        usual_gap=min(pairing.usual_gap for pairing in pairings),
    )


def period(times: Sequence[int] | np.ndarray) -> int | None:
    """The usual time between frames. None for a single moment."""
    steps = np.diff(np.unique(times))
    return round(np.median(steps)) if steps.size else None


def _default_tolerance(rgb: np.ndarray, x: np.ndarray) -> int:
    half = max(period(times) or SECOND for times in (rgb, x)) // 2
    return min(half + min(ROUNDING, half // 10), GREATEST_DEFAULT_OFFSET)


def _nearest(times: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Positions in `others`, which need not be sorted. Of two as near, the earlier."""
    distinct, first_positions = np.unique(others, return_index=True)
    after = np.searchsorted(distinct, times).clip(max=len(distinct) - 1)
    before = (after - 1).clip(min=0)
    earlier = np.abs(times - distinct[before]) <= np.abs(distinct[after] - times)
    return first_positions[np.where(earlier, before, after)]
