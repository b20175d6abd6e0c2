"""Problems that show only when frames are compared with each other."""

import statistics
from array import array
from collections import defaultdict
from collections.abc import Iterator

from rgbx.base.errors import Problem
from rgbx.data.checks.frame import CheckedFrame
from rgbx.data.checks.palettes import Palettes
from rgbx.data.readers.raw import RawFrame
from rgbx.frames.sensor import Sensor

FOREIGN_UNIT_FACTOR = 100
"""A frame this many times nearer or farther than the usual one is in another unit."""


class ConsistencyCheck:
    def __init__(self, sensor: Sensor) -> None:
        self._sensor = sensor
        self._seen: dict[str, dict[bytes, RawFrame]] = defaultdict(dict)
        self.palettes = Palettes()
        self._measured: list[RawFrame] = []
        self._x_means = array("d")

    def add(self, split: str, raw: RawFrame, frame: CheckedFrame) -> Iterator[Problem]:
        """Yield where a frame clashes with an earlier one."""
        if frame.x_mean is not None:
            self._measured.append(raw)
            self._x_means.append(frame.x_mean)
        self._seen[split].setdefault(frame.inputs_digest, raw)
        for other_split, frames in self._seen.items():
            if other_split != split and (first := frames.get(frame.inputs_digest)):
                twin = "" if first.rgb.name == raw.rgb.name else f" as {first.rgb.name}"
                fault = f"is in {split}, and also in {other_split}{twin}."
                cure = f"Keep it in one split, or put {raw.name!r} in data.exclude."
                yield Problem(raw.rgb.name, f"{fault} {cure}")
        yield from self.palettes.add(raw.label.name, frame.palette)

    def foreign_units(self) -> Iterator[Problem]:
        usual = statistics.median_low(self._x_means or [0])
        for raw, mean in zip(self._measured, self._x_means, strict=True):
            if self._differ_in_unit(*sorted((mean, usual))):
                cure = f"Use one {self._sensor.kind} unit."
                message = f"averages {mean:g}, and most frames {usual:g}. {cure}"
                yield Problem((raw.x or raw.rgb).name, message)

    def _differ_in_unit(self, low: float, high: float) -> bool:
        if self._sensor.unit:
            return high > FOREIGN_UNIT_FACTOR * low
        celsius_and_kelvin = low < 100 and 230 < high - low < 320
        return self._sensor.dtype == "float32" and celsius_and_kelvin
