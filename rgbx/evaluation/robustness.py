"""Frames as a faulty rig would deliver them, at a model's working size."""

from collections.abc import Iterator

import numpy as np

from rgbx.frames.pairs import Frame
from rgbx.frames.preprocessing import InputSpec, align, resize_readings

SHIFTS = (2, 4, 8)
DRIFT = 0.1


def faulty_pairs(
    frame: Frame, inputs: InputSpec, scale: float
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each fault's name, and its pair as `InputSpec.resample` gives it."""
    rgb, x = inputs.resample(frame.rgb, frame.x, scale)
    yield "rgb_black", np.zeros_like(rgb), x
    yield "x_dead", rgb, inputs.resample(frame.rgb, np.zeros_like(frame.x), scale)[1]
    readings = align(inputs.sensor, frame.x, frame.rgb.shape[:2], frame.label.shape)
    if inputs.sensor.kind == "thermal":
        drifted = _recalibrated(readings, frame.x.dtype)
        yield "x_recalibrated", rgb, resize_readings(drifted, rgb.shape[:2])
    for pixels in SHIFTS:
        # To the right, in pixels of the label. The first column fills the gap.
        shifted = readings.take(np.arange(readings.shape[1]) - pixels, axis=1, mode="clip")
        yield f"shift_{pixels}", rgb, resize_readings(shifted, rgb.shape[:2])


def _recalibrated(readings: np.ndarray, stored: np.dtype) -> np.ndarray:
    """With a tenth more gain and a tenth of the range added. Eight bits saturate."""
    if stored == np.uint8:
        return np.minimum(np.round(readings * (1 + DRIFT) + 255 * DRIFT), 255)
    least, greatest = (extreme.reduce(readings, axis=None) for extreme in (np.fmin, np.fmax))
    return readings + DRIFT * (readings - least) + DRIFT * (greatest - least)
