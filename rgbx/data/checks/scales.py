"""Second images that are in another unit than the rest."""

import statistics
from array import array
from collections import defaultdict
from collections.abc import Iterator

from rgbx.base.errors import Problem
from rgbx.data.readers.raw import RawFrame
from rgbx.data.settings import DataSettings
from rgbx.data.splits.recordings import recording_title
from rgbx.frames.files import Source
from rgbx.frames.sensor import Sensor

FRAME_FACTOR = 100
"""A frame this many times nearer or farther than the usual one is in another unit."""
RECORDING_FACTOR, LEAST_FRAMES = 3, 3
"""So may a recording be that is this many times off, if none of its frames is like the others'."""
WARMEST_DEGREES = 200


class ScaleCheck:
    def __init__(self, sensor: Sensor, settings: DataSettings) -> None:
        self._sensor, self._settings = sensor, settings
        self._frames: list[RawFrame] = []
        self._means = array("d")

    def add(self, raw: RawFrame, mean: float) -> None:
        self._frames.append(raw)
        self._means.append(mean)

    def problems(self) -> list[Problem]:
        if self._sensor.dtype == "uint8" or not self._frames:
            return []
        return list(self._of_recordings()) or list(self._of_frames())

    def _of_frames(self) -> Iterator[Problem]:
        usual = statistics.median_low(self._means)
        for raw, mean in zip(self._frames, self._means, strict=True):
            if self._differ(mean, usual, FRAME_FACTOR):
                cure = f"Use one {self._sensor.kind} unit."
                yield Problem(
                    (raw.x or raw.rgb).name, f"averages {mean:g}, and most frames {usual:g}. {cure}"
                )

    def _of_recordings(self) -> Iterator[Problem]:
        means = defaultdict(list)
        first: dict[str, Source] = {}
        for raw, mean in (
            () if self._settings.known else zip(self._frames, self._means, strict=True)
        ):
            means[title := recording_title(raw.name)].append(mean)
            first.setdefault(title, raw.x or raw.rgb)
        usual = {
            title: statistics.median(own)
            for title, own in means.items()
            if len(own) >= LEAST_FRAMES
        }
        if len(usual) < 2:
            return
        middle = statistics.median_low(usual.values())
        reference = next(title for title in usual if usual[title] == middle)
        stated = self._settings.x_unit if isinstance(self._settings.x_unit, dict) else {}
        for title, mean in usual.items():
            apart = min(means[title]) > max(means[reference]) or max(means[title]) < min(
                means[reference]
            )
            settled = title in stated or (reference in stated and len(usual) == 2)
            if apart and not settled and self._differ(mean, middle, RECORDING_FACTOR):
                example = "0.00025" if self._sensor.unit else "kelvin, others: celsius"
                yield Problem(
                    first[title].name,
                    f"starts the recording {title!r}, which averages {mean:.5g}, and {reference!r} "
                    f"{middle:.5g}. Their scales may differ. Give its unit in data.x_unit, even if "
                    f"it is the same, as in {{{title}: {example}}}.",
                )

    def _differ(self, first: float, second: float, factor: float) -> bool:
        low, high = sorted((first, second))
        if self._sensor.unit:
            return high > factor * low
        celsius_and_kelvin = low < 100 and 230 < high - low < 320
        if self._sensor.dtype == "float32" and celsius_and_kelvin:
            return True
        return high > max(factor * low, RECORDING_FACTOR * WARMEST_DEGREES)
