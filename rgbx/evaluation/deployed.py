"""Scoring any segmenter as its users run it: through the checks and conversions of `predict`."""

from collections.abc import Iterable

import numpy as np

from rgbx.evaluation.metrics import confusion
from rgbx.frames.labels import LabelScheme
from rgbx.frames.pairs import Frame, naming_file
from rgbx.frames.sensor import MILLIMETRES
from rgbx.inference.segmenter import Segmenter


def deployed_confusion(
    segmenter: Segmenter, frames: Iterable[Frame], labels: LabelScheme, x_unit: str | None
) -> np.ndarray:
    """At the labels' size. `labels` are the frames' own, which must have the model's ids."""
    own, classes = segmenter.config.labels, len(labels.classes)
    order = np.array([labels.ids.index(value) for value in own.ids], np.uint8)
    x_unit = x_unit if x_unit in MILLIMETRES and segmenter.config.inputs.sensor.unit else None
    matrix = np.zeros((classes, classes), np.int64)
    for frame in frames:
        with naming_file(frame.name):
            pair = segmenter.read(frame.rgb, frame.x, x_unit)
        indices = segmenter.indices(pair.rgb, pair.readings, frame.label.shape)
        matrix += confusion(frame.label, order[indices], classes)
    return matrix
