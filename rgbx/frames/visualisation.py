"""Frames and masks as pictures for people."""

import cv2
import numpy as np

from rgbx.frames.labels import IGNORE, LabelScheme
from rgbx.frames.pairs import Frame
from rgbx.frames.preprocessing import align, resize
from rgbx.frames.sensor import Sensor

MISSING_COLOUR = (255, 0, 255)


def viewable(frame: Frame, sensor: Sensor, side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """RGB, the second image in grey, and where it has no reading, with a longer side of `side`."""
    height, width = (max(1, round(n * side / max(frame.label.shape))) for n in frame.label.shape)
    readings = align(sensor, frame.x, frame.rgb.shape[:2], (height, width))
    return resize(frame.rgb, (height, width)), *grey_picture(readings)


def grey_picture(readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(H, W, 3) of the first channel, and where that has no reading."""
    x, missing = np.dstack([stretch(readings[..., 0])] * 3), np.isnan(readings[..., 0])
    x[missing] = MISSING_COLOUR
    return x, missing


def stretch(readings: np.ndarray) -> np.ndarray:
    """uint8 over the frame's own range, so that a narrow band of 16 bits is visible."""
    if np.isnan(readings).all():
        return np.zeros(readings.shape, np.uint8)
    low, high = np.nanpercentile(readings, [0.5, 99.5])
    return np.nan_to_num(255 * (readings - low) / (high - low or 1)).clip(0, 255).astype(np.uint8)


def overlay(image: np.ndarray, label: np.ndarray, labels: LabelScheme) -> np.ndarray:
    """Tint and outline every class but the background."""
    colours = np.zeros((IGNORE + 1, 1, 3), np.uint8)
    colours[: len(labels.colours), 0] = labels.colours
    tinted = label != IGNORE
    if labels.background:
        tinted &= label != labels.classes.index(labels.background)
    # Over grey, so that a tint keeps the hue of its legend.
    grey = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    tint = cv2.addWeighted(grey, 0.35, cv2.LUT(cv2.merge([label] * 3), colours), 0.65, 0)
    outline = cv2.morphologyEx(label, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    cv2.bitwise_or(tint, np.full_like(tint, 255), tint, outline)
    return cv2.copyTo(tint, tinted.view(np.uint8), image.copy())
