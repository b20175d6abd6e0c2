"""Scores, in percent, from one integer confusion matrix over a whole split."""

from typing import NamedTuple

import numpy as np

from rgbx.data.labels import IGNORE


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


def score(matrix: np.ndarray) -> Scores:
    correct, labelled, predicted = np.diag(matrix), matrix.sum(1), matrix.sum(0)
    present = labelled > 0
    iou = 100 * correct / np.maximum(labelled + predicted - correct, 1)
    accuracy = 100 * correct / np.maximum(labelled, 1)

    def by_class(values: np.ndarray) -> list[float | None]:
        return [
            float(value) if occurs else None for value, occurs in zip(values, present, strict=True)
        ]

    return Scores(
        miou=float(iou[present].mean()),
        macc=float(accuracy[present].mean()),
        pixel_accuracy=float(100 * correct.sum() / labelled.sum()),
        miou_absent_as_zero=float(iou.mean()),
        macc_absent_as_zero=float(accuracy.mean()),
        iou=by_class(iou),
        accuracy=by_class(accuracy),
    )
