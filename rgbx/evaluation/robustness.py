"""Frames as a faulty rig would deliver them, at a model's working size."""

from collections.abc import Iterator

import numpy as np

from rgbx.frames.pairs import Frame
from rgbx.frames.preprocessing import InputSpec, align, resize_readings

SHIFTS = (2, 4, 8)


def faulty_pairs(
    frame: Frame, inputs: InputSpec, scale: float
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each fault's name, and its pair as `InputSpec.resample` gives it."""
    rgb, x = inputs.resample(frame.rgb, frame.x, scale)
    yield "rgb_black", np.zeros_like(rgb), x
    yield "x_dead", rgb, inputs.resample(frame.rgb, np.zeros_like(frame.x), scale)[1]
    readings = align(inputs.sensor, frame.x, frame.rgb.shape[:2], frame.label.shape)
    for pixels in SHIFTS:
        # To the right, in pixels of the label. The first column fills the gap.
        shifted = readings.take(np.arange(readings.shape[1]) - pixels, axis=1, mode="clip")
        yield f"shift_{pixels}", rgb, resize_readings(shifted, rgb.shape[:2])
