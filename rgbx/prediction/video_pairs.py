"""The frames of one video, or of two that are paired by their times."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path

from rgbx.base.errors import RgbxError
from rgbx.frames.files import Slice
from rgbx.frames.pairing.by_time import SECOND, pair_by_time, period
from rgbx.prediction.sources import InputPair
from rgbx.prediction.video import SUFFIXES, Video, colour_pixels, sensor_pixels

LEAST_MISMATCH = SECOND // 5
"""Between the ends of two videos that were started and stopped together."""


def are_videos(paths: list[Path]) -> bool:
    films = [path for path in paths if path.suffix.lower() in SUFFIXES and not path.is_dir()]
    if films and films != paths:
        raise RgbxError(f"Of {paths[0]} and {paths[1]} only one is a video. Give two, or none.")
    return bool(films)


class VideoPairs:
    def __init__(self, paths: list[Path], max_offset: float | None, x_start: float | None) -> None:
        """`x_start` is how many seconds after RGB the second video began."""
        self.rgb, *others = map(Video, paths)
        self._x = others[0] if others else None
        self._partners = {position: position for position in range(len(self.rgb.times))}
        self.notes: list[str] = []
        if self._x:
            if x_start is None:
                _check_same_span(self.rgb, self._x)
                shift = 0
            else:
                shift = round(x_start * SECOND) + self.rgb.times[0] - self._x.times[0]
            x_times = [time + shift for time in self._x.times]
            pairing = pair_by_time(self.rgb.times, x_times, max_offset)
            if not pairing.partners:
                raise pairing.failure("--max-offset, or correct --x-start")
            self._partners = pairing.partners
            if any(pairing.left_out) or any(pairing.offsets):
                self.notes.append(pairing.report())
        self.names = [f"{self.rgb.path.stem}/{position:06d}" for position in self._partners]

    @property
    def rate(self) -> Fraction:
        """Of the pairs."""
        return min(video.rate for video in (self.rgb, self._x) if video)

    def __iter__(self) -> Iterator[InputPair]:
        wanted = set(self._partners.values())
        frames = self._x.frames() if self._x else iter(())
        seconds = ((position, one) for position, one in enumerate(frames) if position in wanted)
        names = iter(self.names)
        for position, frame in enumerate(self.rgb.frames()):
            if position in self._partners:
                rgb, x = (
                    Slice(f"{self.rgb.path}, frame {position},", partial(colour_pixels, frame)),
                    None,
                )
                if self._x:
                    partner, second = next(seconds)
                    x = Slice(f"{self._x.path}, frame {partner},", partial(sensor_pixels, second))
                yield InputPair(next(names), rgb, x)

    def check_whole(self) -> None:
        for video in filter(None, (self.rgb, self._x)):
            if video.is_cut:
                raise RgbxError(
                    f"{video.path} is cut short: it ends after {video.end / SECOND:.2f} of "
                    f"{video.stated_end / SECOND:.2f} s. The masks so far are written."
                )


def _check_same_span(rgb: Video, x: Video) -> None:
    slower = max(period(video.times) or 0 for video in (rgb, x))
    ends = [video.stated_end if video.is_cut else video.end for video in (rgb, x)]
    if abs(ends[0] - ends[1]) > max(1.5 * slower, LEAST_MISMATCH):
        raise RgbxError(
            f"{rgb.path} lasts {ends[0] / SECOND:.2f} s and {x.path} {ends[1] / SECOND:.2f} s, so "
            "they may not have begun together. Give with --x-start how many seconds later the "
            "second began, or 0."
        )
