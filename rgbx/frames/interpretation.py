"""A second image in the units that a model was trained on, or an error. Never a guess."""

from typing import cast

import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.frames.byte_order import are_whole, looks_rotated, looks_swapped
from rgbx.frames.conversion import converted
from rgbx.frames.preprocessing import InputSpec
from rgbx.frames.sensor import Sensor
from rgbx.frames.units import KELVINS, MILLIMETRES, DepthUnit, Unit, millimetres, unit_name

DEPTH_MARGIN = 2.5
"""How many times nearer or farther than any training frame a scene may be."""
STATED_MARGIN = 10
"""The same where the caller states the unit."""
THERMAL_MARGIN = 10
"""How many deviations from the training frames' means a radiometric frame's mean may lie."""
WEATHER_KELVINS = 25
WARMEST_SCENE = 100
"""In degrees."""


def interpret(x: np.ndarray, inputs: InputSpec, unit: Unit | None) -> tuple[np.ndarray, Sensor]:
    """Return the pixels, and the sensor that reads them rightly. `unit` is the caller's word."""
    sensor = inputs.sensor
    if unit is not None:
        check_unit_fits(unit, sensor)
    if sensor.swap_bytes and not are_whole(x, 2**16):
        raise RgbxError("is not 16-bit, and the model was trained on 16 bits with swapped bytes.")
    if sensor.dtype != "uint8" and looks_swapped(x.byteswap() if sensor.swap_bytes else x):
        raise RgbxError("has its bytes in the other order than the training frames. Swap them.")
    if sensor.unit is not None:
        x, unit = _depth(x, inputs, cast(DepthUnit | None, unit))
        return x, sensor.model_copy(update={"unit": unit})
    if sensor.dtype == "uint8":
        return _eight_bit(x, inputs), sensor
    if x.dtype == np.uint8 and x.any() and not unit:
        raise _eight_bit_error(sensor)
    if unit and unit != sensor.temperature_unit and x.any():
        x = converted(x, unit, sensor)
    mean = _mean(sensor.readings(x)) if x.any() else None
    least, greatest = inputs.x_frame_means
    margin = THERMAL_MARGIN * inputs.x_std[0]
    if sensor.temperature_unit:  # a season's change is no change of unit
        margin = max(margin, WEATHER_KELVINS / KELVINS[sensor.temperature_unit][0])
    if mean is not None and not least - margin <= mean <= greatest + margin:
        cure = "Pass its x_unit (--x-unit), or give" if sensor.temperature_unit else "Give"
        raise RgbxError(
            f"averages {mean:g}, and the model's training frames {least:g} to {greatest:g}. "
            f"{cure} it in the units that the model was trained on."
        )
    return x, sensor


def check_unit_fits(unit: Unit, sensor: Sensor) -> None:
    if not sensor.converts_from(unit):
        known = (
            f"in {unit_name(sensor.stored_unit)}" if sensor.stored_unit else "with no data.x_unit"
        )
        raise RgbxError(
            f"cannot be in {unit_name(unit)}: the model was trained on {sensor.kind} {known}. "
            "Correct x_unit (--x-unit), or leave it out."
        )


def _depth(
    x: np.ndarray, inputs: InputSpec, stated: DepthUnit | None
) -> tuple[np.ndarray, DepthUnit]:
    """The pixels and their unit."""
    sensor = inputs.sensor
    mean = _mean(sensor.model_copy(update={"unit": "mm"}).readings(x))
    if mean is None:  # a dead sensor is in every unit
        return x, "mm"
    if x.dtype == np.uint8 and sensor.dtype != "uint8":
        raise _eight_bit_error(sensor)
    if stated == "sunrgbd" and not are_whole(x, 2**16):
        raise RgbxError("cannot be in sunrgbd, whose files are 16-bit. Correct x_unit (--x-unit).")
    if stated == "sunrgbd" or (not stated and sensor.unit == "sunrgbd" and looks_rotated(x)):
        return x.astype(np.uint16, copy=False), "sunrgbd"
    least, greatest = inputs.x_frame_means

    def misfit(unit: DepthUnit) -> float:
        return max(1, least / (mean * millimetres(unit)), mean * millimetres(unit) / greatest)

    finding = f"averages {mean:g}, and the model's training frames {least:.0f} to {greatest:.0f} mm"
    if stated:
        if misfit(stated) > STATED_MARGIN:
            cure = "Correct x_unit (--x-unit)."
            raise RgbxError(f"{finding}, so it cannot be in {unit_name(stated)}. {cure}")
        return x, stated
    in_floats = x.dtype.kind == "f"
    # Integers cannot hold what a model has learnt from floats in metres.
    as_trained = sensor.unit != "sunrgbd" and (in_floats or x.dtype == sensor.dtype)
    likely: list[DepthUnit] = [sensor.unit] if sensor.unit and as_trained else []
    # A scale of the camera's own may lie so near to mm that a near scene fits that better.
    if likely and isinstance(sensor.unit, float) and misfit(sensor.unit) <= DEPTH_MARGIN:
        return x, sensor.unit
    likely += ["mm", "m"] if in_floats else ["mm"]
    for unit in likely:
        if misfit(unit) <= min(DEPTH_MARGIN, *map(misfit, MILLIMETRES)):  # none fits better
            return x, unit
    raise RgbxError(
        f"{finding}, so its unit is not certain. "
        "Pass x_unit (--x-unit): mm, cm, m or the metres of one count."
    )


def _eight_bit(x: np.ndarray, inputs: InputSpec) -> np.ndarray:
    if x.dtype == np.uint8:
        return x
    present = x[np.isfinite(x)]
    if are_whole(present, 256) and not _look_like_degrees(present, inputs):
        return x
    if are_whole(present / 257, 256):  # how 8 bits are widened to 16
        return x / np.float32(257)
    raise RgbxError(
        f"is {x.dtype} from {present.min():g} to {present.max():g}, and the model was trained on "
        f"8-bit {inputs.sensor.kind} pictures. Make such a picture of it, as uint8, in the way "
        "that the training frames were made."
    )


def _look_like_degrees(values: np.ndarray, inputs: InputSpec) -> bool:
    """Low values that are darker or flatter than the pictures which the model knows."""
    if inputs.sensor.kind != "thermal" or not values.size or not 0 < values.max() <= WARMEST_SCENE:
        return False
    return bool(values.mean() < inputs.x_frame_means[0] or 0 < np.ptp(values) < 2 * inputs.x_std[0])


def _eight_bit_error(sensor: Sensor) -> RgbxError:
    units = f" in {unit_name(sensor.stored_unit)}" if sensor.stored_unit else ""
    return RgbxError(
        f"is 8-bit, and the model was trained on {sensor.dtype} {sensor.kind}{units}. "
        "Give the sensor's full values; OpenCV needs cv2.IMREAD_UNCHANGED to read them."
    )


def _mean(readings: np.ndarray) -> float | None:
    present = readings[~np.isnan(readings)]
    return float(present.mean(dtype=np.float64)) if present.size else None
