"""Scores, in percent, from one integer confusion matrix over a whole split."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rgbx.data.splits.recordings import recording
from rgbx.frames.labels import IGNORE

RESAMPLES = 1000
RECORDINGS_TO_RESAMPLE = 5


class Scores(NamedTuple):
    """Means run over the classes in the labels, so a stray pixel cannot change the denominator."""

    miou: float
    macc: float
    pixel_accuracy: float
    miou_absent_as_zero: float
    """The mean over all classes, as the papers print it."""
    macc_absent_as_zero: float
    iou: list[float | None]
    """For each class; None if it is absent from the labels."""
    accuracy: list[float | None]

    def headline(self) -> dict[str, float]:
        return {name: value for name, value in self._asdict().items() if isinstance(value, float)}


def confusion(label: np.ndarray, prediction: np.ndarray, classes: int) -> np.ndarray:
    """int64 (classes, classes): rows are labels, columns predictions. Both hold class indices."""
    pairs = label.astype(np.uint16) * classes + prediction
    counts = np.bincount(pairs.ravel(), minlength=(IGNORE + 1) * classes)
    return counts[: classes * classes].reshape(classes, classes)


def class_counts(matrix: np.ndarray) -> np.ndarray:
    """(3, classes): correct, labelled and predicted pixels. A further column holds "no class"."""
    return np.stack([np.diag(matrix), matrix.sum(1), matrix.sum(0)[: len(matrix)]])


def mean_iou(counts: np.ndarray) -> np.ndarray:
    """Of `class_counts` (..., 3, classes), over the classes that are labelled."""
    return class_iou(counts).sum(-1) / (counts[..., 1, :] > 0).sum(-1)


def resampling_units(frames: Sequence[tuple[str, np.ndarray]]) -> tuple[str, np.ndarray]:
    """Of names and counts. Neighbours are alike, so recordings count as one if there are enough."""
    recordings: dict[str, np.ndarray] = {}
    for name, counts in frames:
        recordings[recording(name)] = recordings.get(recording(name), 0) + counts
    if RECORDINGS_TO_RESAMPLE <= len(recordings) < len(frames):
        return "recordings", np.array(list(recordings.values()))
    return "frames", np.array([counts for _, counts in frames])


def bootstrap_interval(
    frame_counts: np.ndarray, measure: Callable[[np.ndarray], np.ndarray] = mean_iou
) -> tuple[float, float]:
    """The middle 95% of `measure` over splits drawn from (frames, ..., 3, classes)."""
    from scipy.stats import bootstrap  # takes half a second to import

    labelled = frame_counts[frame_counts.reshape(len(frame_counts), -1).any(1)]

    def miou(drawn: np.ndarray) -> np.ndarray:
        return measure(labelled[drawn].sum(0))

    # SciPy refuses a single frame. Two copies of it give the same interval, of no width.
    frames = np.resize(np.arange(len(labelled)), max(2, len(labelled)))
    found = bootstrap([frames], miou, n_resamples=RESAMPLES, method="percentile", batch=1, rng=0)
    return float(found.confidence_interval.low), float(found.confidence_interval.high)


def score(matrix: np.ndarray) -> Scores:
    counts = class_counts(matrix)
    correct, labelled, _ = counts
    present = labelled > 0
    iou = class_iou(counts)
    accuracy = 100 * correct / np.maximum(labelled, 1)

    def by_class(values: np.ndarray) -> list[float | None]:
        return [
            float(value) if occurs else None for value, occurs in zip(values, present, strict=True)
        ]

    return Scores(
        miou=float(mean_iou(counts)),
        macc=float(accuracy[present].mean()),
        pixel_accuracy=float(100 * correct.sum() / labelled.sum()),
        miou_absent_as_zero=float(iou.mean()),
        macc_absent_as_zero=float(accuracy.mean()),
        iou=by_class(iou),
        accuracy=by_class(accuracy),
    )


def class_iou(counts: np.ndarray) -> np.ndarray:
    correct, labelled, predicted = np.moveaxis(counts, -2, 0)
    return 100 * correct / np.maximum(labelled + predicted - correct, 1)
