"""Two models on the same frames, which neither has been trained on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.base.progress import progress
from rgbx.data.manifest import EVERY_FRAME, MANIFEST_FILE, Manifest
from rgbx.data.shards import ShardReader
from rgbx.data.splits.frame_ids import frame_id
from rgbx.data.splits.model_frames import ModelFrames
from rgbx.data.splits.recordings import recording
from rgbx.evaluation.deployed import deployed_mask
from rgbx.evaluation.metrics import (
    bootstrap_interval,
    class_counts,
    class_iou,
    confusion,
    mean_iou,
    resampling_units,
)
from rgbx.frames.labels import IGNORE, LabelScheme
from rgbx.frames.pairs import Frame
from rgbx.frames.units import Unit
from rgbx.inference.segmenter import Segmenter

EXAMPLES = 4


class IncomparableError(RgbxError):
    """Too few frames are known to be new to both models."""


class ComparedModel(NamedTuple):
    name: str
    segmenter: Segmenter
    frames: ModelFrames | None
    """None if they are unknown."""


class LabelledFrames(NamedTuple):
    frames: Iterable[Frame]
    labels: LabelScheme
    x_unit: Unit | None
    title: str
    """Such as `frames of val`."""


class Change(NamedTuple):
    """IoU in percent, of the first model and of the second."""

    name: str
    a: float
    b: float
    frames: int

    @property
    def change(self) -> float:
        return self.b - self.a


class Example(NamedTuple):
    scores: Change
    frame: Frame
    masks: list[np.ndarray]


@dataclass
class Comparison:
    models: tuple[ComparedModel, ComparedModel]
    data: LabelledFrames
    left_out: int = 0
    """The frames that either model has seen."""
    counts: list[tuple[str, np.ndarray]] = field(default_factory=list)
    """Each frame's name, and the `class_counts` of both models: (2, 3, classes)."""
    examples: list[Example] = field(default_factory=list)
    """The greatest losses and the greatest gains, in rising order."""

    @cached_property
    def by_frame(self) -> np.ndarray:
        return np.array([counts for _, counts in self.counts])

    @property
    def overall(self) -> Change:
        return _change("Mean", self.by_frame)

    @cached_property
    def _units(self) -> tuple[str, np.ndarray]:
        return resampling_units(self.counts)

    @property
    def resampled(self) -> str:
        return self._units[0]

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The middle 95% of the change in mIoU. Each draw scores both models on the same frames."""
        _, units = self._units
        return bootstrap_interval(units, lambda counts: np.diff(mean_iou(counts))[0])

    def by_class(self) -> Iterator[Change]:
        """Of those in the labels."""
        frames = np.count_nonzero(self.by_frame[:, 0, 1], axis=0).tolist()
        first, second = class_iou(self.by_frame.sum(0)).tolist()
        rows = zip(self.data.labels.classes, first, second, frames, strict=True)
        return (change for change in map(Change._make, rows) if change.frames)

    def by_recording(self) -> Iterator[Change]:
        recordings = defaultdict(list)
        for name, counts in self.counts:
            recordings[recording(name)].append(counts)
        return (_change(name, np.array(frames)) for name, frames in recordings.items())

    def add(self, frame: Frame) -> None:
        labels, unit = self.data.labels, self.data.x_unit
        masks = [deployed_mask(model.segmenter, frame, labels, unit) for model in self.models]
        counts = np.array(
            [class_counts(confusion(frame.label, mask, len(labels.classes))) for mask in masks]
        )
        self.counts.append((frame.name, counts))
        self.examples.append(Example(_change(frame.name, counts[None]), frame, masks))
        self.examples.sort(key=lambda example: example.scores.change)
        del self.examples[EXAMPLES:-EXAMPLES]


def compare(
    first: ComparedModel, second: ComparedModel, data: LabelledFrames, least_frames: int
) -> Comparison:
    for model in (first, second):
        own = model.segmenter.config.labels
        if difference := own.difference(data.labels, "in the model", "in the data"):
            raise RgbxError(f"{model.name} has other classes than the data: {difference}.")
    kinds = [model.segmenter.config.inputs.sensor.kind for model in (first, second)]
    if kinds[0] != kinds[1]:
        raise RgbxError(f"{first.name} takes {kinds[0]}, and {second.name} {kinds[1]}.")
    comparison, seen = Comparison((first, second), data), _seen(first) | _seen(second)
    for frame in data.frames:
        if frame_id(frame.name, frame.rgb) in seen:
            comparison.left_out += 1
        elif (frame.label != IGNORE).any():
            comparison.add(frame)
    if (count := len(comparison.by_frame)) < least_frames:
        raise IncomparableError(
            f"Only {count} of the {count + comparison.left_out} {data.title} are new to both "
            f"models, and a comparison needs {least_frames}. Add labelled frames."
        )
    return comparison


def in_shards(shards: Path, split: str) -> LabelledFrames:
    manifest = Manifest.read(shards / MANIFEST_FILE)
    splits = [name for name in manifest.splits if split in (name, EVERY_FRAME)]
    if not splits:
        raise RgbxError(f"{shards} has no {split} split. It has: {', '.join(manifest.splits)}.")
    frames = chain.from_iterable(ShardReader(shards, name) for name in splits)
    total = sum(manifest.splits[name].frames for name in splits)
    title = frames_title(split, manifest.generated)
    unit = manifest.inputs.sensor.stored_unit
    return LabelledFrames(progress(frames, total, "compare"), manifest.labels, unit, title)


def frames_title(split: str, generated: bool = False) -> str:
    kind = "generated scenes" if generated else "frames"
    return kind if split == EVERY_FRAME else f"{kind} of {split}"


def _seen(model: ComparedModel) -> set[str]:
    if not model.frames:
        raise IncomparableError(
            f"{model.name} is from before rgbx 0.5.0, and the shards that would tell which frames "
            "it has seen are not here."
        )
    return model.frames.seen


def _change(name: str, frames: np.ndarray) -> Change:
    first, second = mean_iou(frames.sum(0)).tolist()
    return Change(name, first, second, len(frames))
