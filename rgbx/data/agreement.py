"""Problems that show only when frames are compared with each other."""

import statistics
from collections.abc import Iterator

from rgbx.data.examine import Examined
from rgbx.data.raw import Problem, RawFrame
from rgbx.data.sensor import Sensor

FOREIGN_UNIT_FACTOR = 100
"""A frame this many times nearer or farther than the usual one is in another unit."""


class Agreement:
    def __init__(self, sensor: Sensor) -> None:
        self._sensor = sensor
        self._seen: dict[bytes, tuple[str, RawFrame]] = {}
        self._palette: dict[tuple[int, ...], tuple[int, str]] = {}
        self._x_means: list[tuple[RawFrame, float]] = []

    def add(self, split: str, raw: RawFrame, frame: Examined) -> Iterator[Problem]:
        """Yield where a frame clashes with an earlier one."""
        if frame.x_mean is not None:
            self._x_means.append((raw, frame.x_mean))
        first_split, first = self._seen.setdefault(frame.inputs_digest, (split, raw))
        if first_split != split:
            twin = "" if first.rgb.name == raw.rgb.name else f" as {first.rgb.name}"
            cure = f"Keep it in one split, or put {raw.name!r} in data.exclude."
            yield Problem(raw.rgb.name, f"is in {split}, and also in {first_split}{twin}. {cure}")
        for colour, index in frame.palette.items():
            other_index, other = self._palette.setdefault(colour, (index, raw.label.name))
            if other_index != index:
                fault = f"has {list(colour)} at palette index {index}, and {other} at {other_index}"
                yield Problem(raw.label.name, f"{fault}. Save labels with one palette, or as RGB.")
                break

    def foreign_units(self) -> Iterator[Problem]:
        usual = statistics.median_low([mean for _, mean in self._x_means] or [0])
        for raw, mean in self._x_means:
            if self._differ_in_unit(*sorted((mean, usual))):
                cure = f"Use one {self._sensor.kind} unit."
                message = f"averages {mean:g}, and most frames {usual:g}. {cure}"
                yield Problem((raw.x or raw.rgb).name, message)

    def _differ_in_unit(self, low: float, high: float) -> bool:
        if self._sensor.unit:
            return high > FOREIGN_UNIT_FACTOR * low
        celsius_and_kelvin = low < 100 and 230 < high - low < 320
        return self._sensor.dtype == "float32" and celsius_and_kelvin
