"""A decoded pair to the network's working size. Training and predicting share this code."""

import math
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import Field

from rgbx.base.schema import Schema
from rgbx.frames.lenses import warp
from rgbx.frames.sensor import Sensor

Size = tuple[int, int]
"""Height and width."""

XScaling = Literal["split", "frame", "log"]

SMALLEST_SIDE = 16


class InputSpec(Schema):
    """What a model is fed. All statistics come from the training split alone."""

    sensor: Sensor
    size: list[int] | None
    """The size to which the data set brings every frame, if it has one."""
    usual_size: list[int] | None = Field(None, exclude_if=lambda size: size is None)
    """A model's commonest training frame. Frames of any other size are brought to its area."""
    rgb_mean: list[float]
    rgb_std: list[float]
    x_mean: list[float]
    x_std: list[float]
    x_frame_means: list[float]
    """The least and the greatest mean of one frame, by which foreign units are recognised."""
    x_scaling: XScaling = Field("split", exclude_if=lambda scaling: scaling == "split")
    """Standardised by `x_mean` and `x_std` or by each frame's own, or else the logarithm."""

    def preprocessing(self) -> dict[str, Any]:
        """All that decides the network's inputs."""
        unused = set() if self.x_scaling == "split" else {"x_mean", "x_std"}
        return self.model_dump(exclude={"x_frame_means", *unused})

    def working_size(self, frame_size: Size, scale: float) -> Size:
        height, width = self.size or frame_size
        if self.usual_size:
            scale *= math.sqrt(math.prod(self.usual_size) / (height * width))
        return max(round(height * scale), SMALLEST_SIDE), max(round(width * scale), SMALLEST_SIDE)

    def resample(
        self, rgb: np.ndarray, x: np.ndarray, scale: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return RGB (h, w, 3) uint8 and aligned readings (h, w, C) float32, NaN where missing."""
        size = self.working_size(rgb.shape[:2], scale)
        return resize(rgb, size), align(self.sensor, x, rgb.shape[:2], size)


def align(sensor: Sensor, x: np.ndarray, rgb_size: Size, size: Size) -> np.ndarray:
    """The second image's readings on the RGB image's grid, at `size`: (h, w, C)."""
    return resize_readings(sensor.readings(x), size, sensor, rgb_size)


def resize_readings(
    readings: np.ndarray, size: Size, sensor: Sensor | None = None, onto: Size = (0, 0)
) -> np.ndarray:
    """To (h, w, C). The sensor's alignment first maps them onto an image of the size `onto`."""
    homography, lenses = (sensor.homography, sensor.lenses) if sensor else (None, None)
    if homography is None and readings.shape[:2] == size:
        return np.atleast_3d(readings)

    def move(plane: np.ndarray) -> np.ndarray:
        if homography is not None:
            plane = warp(plane, homography, lenses, onto)
        return np.atleast_3d(resize(plane, size))

    missing = np.isnan(readings)
    if homography is None and not missing.any():
        return move(readings)
    # Averaging over present readings only keeps a hole from pulling its rim towards zero.
    present = move((~missing).astype(np.float32))
    total = move(np.where(missing, np.float32(0), readings))
    return total / np.where(present >= 0.5, present, np.float32(np.nan))


def resize(image: np.ndarray, size: Size) -> np.ndarray:
    if image.shape[:2] == size:
        return image
    shrinks = size[0] <= image.shape[0] and size[1] <= image.shape[1]
    return cv2.resize(
        image, size[::-1], interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    )


def resize_label(label: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(label, size[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
