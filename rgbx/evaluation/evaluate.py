"""Scoring a stored model on a prepared split, through the code that users predict with."""

import numpy as np

from rgbx.data.shards import ShardReader
from rgbx.evaluation.metrics import confusion
from rgbx.inference.segmenter import Segmenter
from rgbx.parallel import ordered_map
from rgbx.progress import progress


def evaluate(segmenter: Segmenter, frames: ShardReader, title: str) -> np.ndarray:
    """The confusion matrix of every frame, once, at the size of its prepared label."""
    classes = len(segmenter.classes)
    matrix = np.zeros((classes, classes), np.int64)
    decoded = ordered_map(frames.__getitem__, range(len(frames)))
    for frame in progress(decoded, len(frames), title):
        prediction = segmenter.class_indices(frame.rgb, frame.x, frame.label.shape)
        matrix += confusion(frame.label, prediction, classes)
    return matrix
