"""Second images that are in another unit than the rest."""

import math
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
from rgbx.frames.units import KELVINS, ZERO_CELSIUS, millimetres

FRAME_FACTOR = 100
"""A frame this many times nearer or farther than the usual one is in another unit."""
RECORDING_FACTOR, LEAST_FRAMES = 3, 3
"""So may a recording be that is this many times off, if none of its frames is like the others'."""
WARMEST_DEGREES, WEATHER_DEGREES = 200, 35
COLDEST, HOTTEST = -100, 1500
"""A frame's mean, in degrees Celsius."""
UNITS_BY_SIZE = (
    ("celsius", 200),
    ("kelvin", 1000),
    ("decikelvin", 10_000),
    ("centikelvin", math.inf),
)
USUAL_FACTORS = (4, 5, 10, 100, 1000)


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
        return list(self._impossible()) or list(self._of_recordings()) or list(self._of_frames())

    def _of_frames(self) -> Iterator[Problem]:
        usual = statistics.median_low(self._means)
        for raw, mean in zip(self._frames, self._means, strict=True):
            if self._differ(mean, usual, FRAME_FACTOR):
                cure = f"Use one {self._sensor.kind} unit."
                yield Problem(
                    (raw.x or raw.rgb).name, f"averages {mean:g}, and most frames {usual:g}. {cure}"
                )

    def _of_recordings(self) -> Iterator[Problem]:
        means, first = self._recordings()
        usual = {title: statistics.median(own) for title, own in means.items()}
        if len(usual) < 2 or self._settings.known:
            return
        middle = statistics.median_low(usual.values())
        reference = next(title for title in usual if usual[title] == middle)
        least, greatest = min(means[reference]), max(means[reference])
        stated = self._settings.x_unit if isinstance(self._settings.x_unit, dict) else {}
        for title, mean in usual.items():
            apart = min(means[title]) > greatest or max(means[title]) < least
            settled = title in stated or (reference in stated and len(usual) == 2)
            differ = self._differ(mean, middle, RECORDING_FACTOR)
            if apart and not settled and (differ or self._may_be_fahrenheit(mean, middle)):
                yield Problem(
                    first[title].name,
                    f"starts the recording {title!r}, which averages {mean:.5g}, and {reference!r} "
                    f"{middle:.5g}. If their scales differ, give data.x_unit as in "
                    f"{{{title}: {self._example(mean, middle)}}}; if not, as {{{title}: null}}.",
                )

    def _recordings(self) -> tuple[dict[str, list[float]], dict[str, Source]]:
        """The frames' means of each that is long enough, and its first file."""
        means = defaultdict(list)
        first: dict[str, Source] = {}
        for raw, mean in zip(self._frames, self._means, strict=True):
            means[title := recording_title(raw.name)].append(mean)
            first.setdefault(title, raw.x or raw.rgb)
        return {title: own for title, own in means.items() if len(own) >= LEAST_FRAMES}, first

    def _impossible(self) -> Iterator[Problem]:
        """One for each recording whose stated unit makes it colder or hotter than any scene."""
        if unit := self._sensor.temperature_unit:
            step, zero = KELVINS[unit]
            odd = {
                recording_title(raw.name): (raw.x or raw.rgb, celsius)
                for raw, mean in zip(self._frames[::-1], self._means[::-1], strict=True)
                if not COLDEST <= (celsius := mean * step + zero - ZERO_CELSIUS) <= HOTTEST
            }
            for file, celsius in odd.values():
                yield Problem(file.name, f"would average {celsius:.0f} °C. Correct data.x_unit.")

    def _example(self, own: float, usual: float) -> str:
        if self._sensor.unit:
            return f"{millimetres(self._sensor.unit) / 1000 / _usual_factor(own / usual):g}"
        units = [
            next(unit for unit, below in UNITS_BY_SIZE if mean < below) for mean in (own, usual)
        ]
        if self._may_be_fahrenheit(own, usual):
            units[own < usual] = "fahrenheit"
        return f"{units[0]}, others: {units[1]}"

    def _may_be_fahrenheit(self, first: float, second: float) -> bool:
        are_degrees = self._sensor.kind == "thermal" and max(first, second) < WARMEST_DEGREES
        return (
            are_degrees
            and self._sensor.dtype == "float32"
            and abs(first - second) > WEATHER_DEGREES
        )

    def _differ(self, first: float, second: float, factor: float) -> bool:
        low, high = sorted((first, second))
        if self._sensor.unit:
            return high > factor * low
        celsius_and_kelvin = low < 100 and 230 < high - low < 320
        if self._sensor.dtype == "float32" and celsius_and_kelvin:
            return True
        return high > max(factor * low, RECORDING_FACTOR * WARMEST_DEGREES)


def _usual_factor(ratio: float) -> float:
    factors = [*USUAL_FACTORS, *(1 / factor for factor in USUAL_FACTORS)]
    return min(factors, key=lambda factor: abs(math.log(factor / (abs(ratio) or 1))))
