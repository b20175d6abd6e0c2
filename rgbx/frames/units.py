"""A second image in the units that a model was trained on, or an error. Never a guess."""

import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.frames.preprocessing import InputSpec
from rgbx.frames.sensor import MILLIMETRES, Sensor

DEPTH_MARGIN = 2.5
"""How many times nearer or farther than any training frame a scene may be."""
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
        unit = unit or _depth_unit(x, inputs)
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


def _depth_unit(x: np.ndarray, inputs: InputSpec) -> str:
    sensor = inputs.sensor
    mean = _mean(sensor.model_copy(update={"unit": "mm"}).readings(x))
    if mean is None:  # a dead sensor is in every unit
        return "mm"
    if x.dtype == np.uint8 and sensor.dtype != "uint8":
        raise _eight_bit_error(sensor)
    # SUN RGB-D's files hold millimetres shifted left by three bits.
    if sensor.unit == "sunrgbd" and x.dtype == np.uint16 and np.mean((x & 7) < 2) > 0.99:
        return "sunrgbd"
    least, greatest = inputs.x_frame_means
    misfit = {
        unit: max(1, least / (mean * mm), mean * mm / greatest) for unit, mm in MILLIMETRES.items()
    }
    trained = [sensor.unit] if sensor.unit in misfit and x.dtype == sensor.dtype else []
    for unit in (*trained, "mm", *(["m"] if x.dtype.kind == "f" else [])):
        if misfit[unit] <= min(DEPTH_MARGIN, *misfit.values()):  # no other unit fits better
            return unit
    raise RgbxError(
        f"averages {mean:g}, and the model's training frames {least:.0f} to {greatest:.0f} mm, "
        f"so its unit is not certain. Pass x_unit (--x-unit): one of {', '.join(MILLIMETRES)}."
    )


def _eight_bit(x: np.ndarray, sensor: Sensor) -> np.ndarray:
    if x.dtype == np.uint8:
        return x
    present = x[np.isfinite(x)]
    if x.dtype == np.uint16 and not (present % 257).any():  # how 8 bits are widened to 16
        return (x // 257).astype(np.uint8)
    if not (present % 1).any() and present.min(initial=0) >= 0 and present.max(initial=0) <= 255:
        return x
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
