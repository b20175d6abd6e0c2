"""What is counted over a split. The counts of disjoint frames add up to those of them all."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.evaluation.metrics import (
    bootstrap_interval,
    class_counts,
    mean_iou,
    resampling_units,
    score,
)

ALL = "all"
FAULT = "fault/"


@dataclass
class MetricAccumulator:
    matrices: dict[str, np.ndarray] = field(default_factory=dict)
    """Confusion matrices: of `ALL`, of subsets such as day and night, and of each `FAULT`."""
    sizes: Counter[str] = field(default_factory=Counter)
    """The frames in each matrix."""
    frames: dict[int, tuple[str, np.ndarray]] = field(default_factory=dict)
    """Each frame's name and `class_counts`, by its position in the split."""
    attention: dict[str, np.ndarray] = field(default_factory=dict)
    """The (3, classes) moments of each attention map."""

    def add_frame(self, position: int, name: str, matrix: np.ndarray, subset: str | None) -> None:
        self.frames[position] = name, class_counts(matrix)
        for group in filter(None, (ALL, subset)):
            self.add(group, matrix)

    def add(self, group: str, matrix: np.ndarray, frames: int = 1) -> None:
        self.matrices[group] = self.matrices.get(group, 0) + matrix
        self.sizes[group] += frames

    def add_attention(self, maps: Iterable[tuple[str, np.ndarray]]) -> None:
        for name, moments in maps:
            self.attention[name] = self.attention.get(name, 0) + moments

    @classmethod
    def merged(cls, parts: Iterable["MetricAccumulator"]) -> "MetricAccumulator":
        whole = cls()
        for part in parts:
            assert not whole.frames.keys() & part.frames.keys()
            whole.frames |= part.frames
            whole.add_attention(part.attention.items())
            for group, matrix in part.matrices.items():
                whole.add(group, matrix, part.sizes[group])
        whole.frames = dict(sorted(whole.frames.items()))
        return whole

    def headline(self) -> dict[str, Any]:
        """Scores in percent, with the 95% interval of mIoU, the subsets and the faults."""
        if not self.matrices[ALL].any():
            raise RgbxError("Every pixel of the labels is ignored, so there is nothing to score.")
        _, units = resampling_units(list(self.frames.values()))
        low, high = bootstrap_interval(units)
        summary = self._scores(ALL)
        summary.update(miou_low=round(low, 3), miou_high=round(high, 3))
        for group in sorted(self.matrices):
            if group != ALL and self.matrices[group].any():
                home = summary.setdefault("robustness", {}) if FAULT in group else summary
                home[group.removeprefix(FAULT)] = self._scores(group)
        return summary

    def by_class(self, classes: list[str]) -> dict[str, Any]:
        scores = score(self.matrices[ALL])
        table: dict[str, Any] = {"classes": classes, "iou": scores.iou, "accuracy": scores.accuracy}
        for group in sorted(self.matrices):
            if group != ALL and FAULT not in group and self.matrices[group].any():
                table[f"{group}_iou"] = score(self.matrices[group]).iou
        if self.attention:
            table["attention"] = {name: _spread(*m) for name, m in self.attention.items()}
        return table | {"confusion": self.matrices[ALL].tolist()}

    def by_frame(self) -> list[dict[str, Any]]:
        """Each frame's labelled classes, and its mIoU over them."""
        frames = []
        for name, counts in self.frames.values():
            classes = int(np.count_nonzero(counts[1]))
            miou = round(float(mean_iou(counts)), 3) if classes else None
            frames.append({"name": name, "classes": classes, "miou": miou})
        return frames

    def _scores(self, group: str) -> dict[str, Any]:
        scores = score(self.matrices[group])
        rounded = {name: round(value, 3) for name, value in scores.headline().items()}
        return rounded | {"frames": self.sizes[group], "absent_classes": scores.iou.count(None)}


def interval_text(headline: dict[str, Any]) -> str:
    """Empty for a single frame, whose draws are all the same."""
    return "{miou_low:.1f} to {miou_high:.1f}".format(**headline) if headline["frames"] > 1 else ""


def _spread(pixels: np.ndarray, total: np.ndarray, squares: np.ndarray) -> dict[str, Any]:
    mean = total / np.maximum(pixels, 1)
    variance = np.maximum(squares / np.maximum(pixels, 1) - mean**2, 0)
    return {
        name: [round(float(v), 8) if n else None for v, n in zip(values, pixels, strict=True)]
        for name, values in (("mean", mean), ("variance", variance))
    }
