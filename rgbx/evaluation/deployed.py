"""Scoring any segmenter as its users run it: through the checks and conversions of `predict`."""

from collections.abc import Iterable

import numpy as np

from rgbx.evaluation.metrics import confusion
from rgbx.frames.labels import LabelScheme
from rgbx.frames.opening import naming_file
from rgbx.frames.pairs import Frame
from rgbx.frames.units import Unit
from rgbx.inference.segmenter import Segmenter


def deployed_mask(
    segmenter: Segmenter, frame: Frame, labels: LabelScheme, x_unit: Unit | None
) -> np.ndarray:
    """As the frame's label is. `labels` are the frame's own, which must have the model's ids."""
    order = np.array([labels.ids.index(value) for value in segmenter.config.labels.ids], np.uint8)
    x_unit = x_unit if x_unit and segmenter.config.inputs.sensor.converts_from(x_unit) else None
    with naming_file(frame.name):
        pair = segmenter.read(frame.rgb, frame.x, x_unit)
    return order[segmenter.indices(pair.rgb, pair.readings, frame.label.shape)]


def deployed_confusion(
    segmenter: Segmenter, frames: Iterable[Frame], labels: LabelScheme, x_unit: Unit | None
) -> np.ndarray:
    classes = len(labels.classes)
    matrix = np.zeros((classes, classes), np.int64)
    for frame in frames:
        matrix += confusion(frame.label, deployed_mask(segmenter, frame, labels, x_unit), classes)
    return matrix
