"""A second image in the units that a model was trained on, or an error. Never a guess."""

import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.frames.preprocessing import InputSpec
from rgbx.frames.sensor import MILLIMETRES, Sensor

DEPTH_MARGIN = 2.5
"""How many times nearer or farther than any training frame a scene may be."""
STATED_MARGIN = 10
"""The same where the caller states the unit."""
THERMAL_MARGIN = 10
"""How many deviations from the training frames' means a radiometric frame's mean may lie."""


def interpret(x: np.ndarray, inputs: InputSpec, unit: str | None) -> tuple[np.ndarray, Sensor]:
    """Return the pixels, and the sensor that reads them rightly. `unit` is the caller's word."""
    sensor = inputs.sensor
    if unit is not None and (sensor.unit is None or unit not in MILLIMETRES):
        raise RgbxError(
            f"cannot be in {unit!r}. x_unit is one of {', '.join(MILLIMETRES)}, "
            "and is for models trained on depth in such units."
        )
    if sensor.unit is not None:
        x, unit = _depth(x, inputs, unit)
        return x, sensor.model_copy(update={"unit": unit})
    if sensor.dtype == "uint8":
        return _eight_bit(x, sensor), sensor
    if x.dtype == np.uint8 and x.any():
        raise _eight_bit_error(sensor)
    mean = _mean(sensor.readings(x)) if x.any() else None
    least, greatest = inputs.x_frame_means
    margin = THERMAL_MARGIN * inputs.x_std[0]
    if mean is not None and not least - margin <= mean <= greatest + margin:
        raise RgbxError(
            f"averages {mean:g}, and the model's training frames {least:g} to {greatest:g}. "
            "Give it in the units that the model was trained on."
        )
    return x, sensor


def _depth(x: np.ndarray, inputs: InputSpec, stated: str | None) -> tuple[np.ndarray, str]:
    """The pixels and their unit."""
    sensor = inputs.sensor
    mean = _mean(sensor.model_copy(update={"unit": "mm"}).readings(x))
    if mean is None:  # a dead sensor is in every unit
        return x, "mm"
    if x.dtype == np.uint8 and sensor.dtype != "uint8":
        raise _eight_bit_error(sensor)
    if not stated and sensor.unit == "sunrgbd" and _is_shifted(x):
        return x.astype(np.uint16, copy=False), "sunrgbd"
    least, greatest = inputs.x_frame_means
    misfit = {
        unit: max(1, least / (mean * mm), mean * mm / greatest) for unit, mm in MILLIMETRES.items()
    }
    finding = f"averages {mean:g}, and the model's training frames {least:.0f} to {greatest:.0f} mm"
    if stated:
        if misfit[stated] > STATED_MARGIN:
            raise RgbxError(f"{finding}, so it cannot be in {stated}. Correct x_unit (--x-unit).")
        return x, stated
    in_floats = x.dtype.kind == "f"
    # Integers cannot hold what a model has learnt from floats in metres.
    as_trained = sensor.unit in misfit and (in_floats or x.dtype == sensor.dtype)
    for unit in (*([str(sensor.unit)] if as_trained else []), "mm", *(["m"] if in_floats else [])):
        if misfit[unit] <= min(DEPTH_MARGIN, *misfit.values()):  # no other unit fits better
            return x, unit
    raise RgbxError(
        f"{finding}, so its unit is not certain. "
        f"Pass x_unit (--x-unit): one of {', '.join(MILLIMETRES)}."
    )


def _is_shifted(x: np.ndarray) -> bool:
    """SUN RGB-D's files hold millimetres shifted left by three bits."""
    return _whole_numbers(x, 2**16) and bool(np.mean(x % 8 < 2) > 0.99)


def _whole_numbers(values: np.ndarray, below: int) -> bool:
    return bool(((values >= 0) & (values < below) & (values.round() == values)).all())


def _eight_bit(x: np.ndarray, sensor: Sensor) -> np.ndarray:
    if x.dtype == np.uint8:
        return x
    present = x[np.isfinite(x)]
    if _whole_numbers(present, 256):
        return x
    if _whole_numbers(present / 257, 256):  # how 8 bits are widened to 16
        return x / np.float32(257)
    raise RgbxError(
        f"is {x.dtype} from {present.min():g} to {present.max():g}, and the model was trained on "
        f"8-bit {sensor.kind}. Convert it as the training frames were converted."
    )


def _eight_bit_error(sensor: Sensor) -> RgbxError:
    units = f" in {sensor.unit}" if sensor.unit in MILLIMETRES else ""
    return RgbxError(
        f"is 8-bit, and the model was trained on {sensor.dtype} {sensor.kind}{units}. "
        "Give the sensor's full values; OpenCV needs cv2.IMREAD_UNCHANGED to read them."
    )


def _mean(readings: np.ndarray) -> float | None:
    present = readings[~np.isnan(readings)]
    return float(present.mean(dtype=np.float64)) if present.size else None
