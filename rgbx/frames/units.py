"""The units of depth and of temperature."""

from contextlib import suppress
from typing import Literal, cast

from rgbx.base.errors import RgbxError

DepthUnit = Literal["mm", "cm", "m", "sunrgbd"] | float
"""A number is metres for each count."""
TemperatureUnit = Literal["celsius", "kelvin", "fahrenheit", "decikelvin", "centikelvin"]
Unit = DepthUnit | TemperatureUnit

MILLIMETRES: dict[DepthUnit, float] = {"mm": 1.0, "cm": 10.0, "m": 1000.0}
ZERO_CELSIUS = 273.15
KELVINS = {
    "celsius": (1, ZERO_CELSIUS),
    "kelvin": (1, 0),
    "fahrenheit": (5 / 9, 459.67 * 5 / 9),
    "decikelvin": (0.1, 0),
    "centikelvin": (0.01, 0),
}
"""For each step, and at zero."""
COUNTED = ("decikelvin", "centikelvin")
"""Cameras store these in 16 bits, in which zero is no reading."""
SYMBOLS = {"c": "celsius", "k": "kelvin", "f": "fahrenheit"}
LEAST_METRES, GREATEST_METRES = 1e-6, 1


def parse_unit(given: object) -> Unit:
    text = str(given).strip().lower()
    name = SYMBOLS.get(text, text)
    if name in (*MILLIMETRES, "sunrgbd", *KELVINS):
        return cast(Unit, name)
    with suppress(ValueError):
        if LEAST_METRES <= float(text) <= GREATEST_METRES:
            return float(text)
    raise RgbxError(
        f"{str(given)[:40]!r} is no unit. For depth give mm, cm, m or the metres of one count, "
        f"such as 0.0002 for 5,000 to the metre; for thermal, one of {', '.join(KELVINS)}."
    )


def millimetres(unit: DepthUnit | None) -> float:
    """Of one count. 1 where there is no unit."""
    return 1000 * unit if isinstance(unit, float) else MILLIMETRES.get(unit or "mm", 1)


def unit_name(unit: Unit) -> str:
    return f"units of {unit:g} m" if isinstance(unit, float) else unit
