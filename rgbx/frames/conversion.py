"""A second image from its own unit to that of a data set or a model."""

import numpy as np

from rgbx.frames.sensor import Sensor
from rgbx.frames.units import COUNTED, KELVINS, Unit, millimetres


def converted(x: np.ndarray, unit: Unit, sensor: Sensor) -> np.ndarray:
    """As `sensor` would have stored it. What its type cannot hold becomes no reading."""
    if sensor.temperature_unit:
        own = sensor.model_copy(update={"zero_is_missing": unit in COUNTED})
        (step, zero), (new_step, new_zero) = KELVINS[str(unit)], KELVINS[sensor.temperature_unit]
        values = own.readings(x) * (step / new_step) + (zero - new_zero) / new_step
    else:
        values = sensor.model_copy(update={"unit": unit}).readings(x) / millimetres(sensor.unit)
    if sensor.dtype == "float32":
        return values.astype(np.float32)
    fits = (values >= 0) & (values < np.iinfo(sensor.dtype).max)
    stored = np.where(fits, values, 0).round().astype(sensor.dtype)
    if sensor.unit == "sunrgbd":
        stored = (stored << 3) | (stored >> 13)
    return stored.byteswap() if sensor.swap_bytes else stored
