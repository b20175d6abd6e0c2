"""One pass over a raw data set, on all cores, that finds every problem and fills the manifest."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rgbx.base.errors import DataError, Problem
from rgbx.base.parallel import ordered_map
from rgbx.base.progress import progress
from rgbx.base.sampling import spread
from rgbx.data.alignment import notice
from rgbx.data.checks.class_table import renumbered, unannotated_export
from rgbx.data.checks.consistency import ConsistencyCheck
from rgbx.data.checks.conventions import BackgroundCheck
from rgbx.data.checks.frame import CheckedFrame, check_frame
from rgbx.data.checks.scales import ScaleCheck
from rgbx.data.checks.stuck_sensor import StuckSensor
from rgbx.data.detection.sensor import check_named_recordings, detect_sensor
from rgbx.data.manifest import SPLITS, Manifest, Shard, Split
from rgbx.data.readers.catalogue import no_labels, read_dataset
from rgbx.data.readers.raw import RawFrame
from rgbx.data.settings import DataSettings
from rgbx.data.splits.history import FrameHistory
from rgbx.frames.preprocessing import InputSpec
from rgbx.frames.units import unit_name

NEAREST_MM, FARTHEST_MM = 20, 500_000
"""No depth camera's mean reading lies outside."""


class DatasetCheck:
    def __init__(
        self,
        path: Path,
        settings: DataSettings,
        history: FrameHistory | None = None,
        for_training: bool = True,
    ) -> None:
        self.path, self.settings = path, settings
        self.data = read_dataset(path, settings, history)
        self.labels = settings.label_scheme()
        self.sensor = detect_sensor(self.data, settings)
        self.size = settings.known.size if settings.known else None
        self.problems, self._for_training = list(self.data.problems), for_training
        if for_training:
            check_named_recordings(self.data, settings)
        if self.data.unlabelled and not self.data.splits and not self.problems:
            self.problems.append(no_labels(path, self.data))
        if for_training and "train" not in self.data.splits and not self.problems:
            self.problems.append(Problem(str(path), "has no training frames. Add the train split."))
        self.splits = {name: self.data.splits[name] for name in SPLITS if name in self.data.splits}
        self.class_pixels = {
            name: np.zeros(len(self.labels.classes), np.int64) for name in self.splits
        }
        self._rgb_moments, self._x_moments = np.zeros((3, 3)), np.zeros((3, self.sensor.channels))
        self._x_range: list[float] = []
        self._sizes: Counter[tuple[int, ...]] = Counter()
        self._fingerprint = hashlib.sha256()
        self._stuck, self._background = StuckSensor(), BackgroundCheck()
        self._alignment = notice.AlignmentNotice(self.sensor)

    def frames(self, title: str, threads: int | None = None) -> Iterator[tuple[str, CheckedFrame]]:
        """Each sound frame with its split, in order. Afterwards `problems` is complete."""
        consistency, scales = ConsistencyCheck(), ScaleCheck(self.sensor, self.settings)
        work = ((split, frame) for split, frames in self.splits.items() for frame in frames)
        results = ordered_map(lambda item: (*item, self._check_frame(item[1])), work, threads)
        total = sum(map(len, self.splits.values()))
        # Generated scenes are aligned, and show each class to one sensor alone.
        is_recorded = self._for_training and not self.settings.scenes
        looked_at = set(spread(total, notice.FRAMES if is_recorded else 0))
        for position, (split, raw, result) in enumerate(progress(results, total, title)):
            if isinstance(result, list):
                self.problems += result
            else:
                self.problems += consistency.add(split, raw, result)
                if result.x_mean is not None:
                    scales.add(raw, result.x_mean)
                if position in looked_at:
                    self._alignment.add(result.frame)
                self._count(split, raw, result)
                yield split, result
        self.problems += scales.problems()
        self.problems += consistency.palettes.out_of_order(self.labels)
        if not self.settings.known:
            self.problems += renumbered(self.data, self.labels)
            self.problems += self._background.problems(self.settings.without_background)
        if not self.settings.empty_labels:
            self.problems += unannotated_export(self.data, self._background.empty_frames)
        self._check_whole()
        self.problems = list(dict.fromkeys(self.problems))

    def manifest(self, shards: dict[str, list[Shard]]) -> Manifest:
        (rgb_mean, rgb_std), (x_mean, x_std) = map(
            _mean_and_std, (self._rgb_moments, self._x_moments)
        )
        inputs = InputSpec(
            sensor=self.sensor,
            size=list(self.size) if self.size else None,
            rgb_mean=rgb_mean,
            rgb_std=rgb_std,
            x_mean=x_mean,
            x_std=x_std,
            x_frame_means=self.x_frame_means(),
        )
        splits = {
            name: Split(
                frames=len(frames),
                class_pixels=self.class_pixels[name].tolist(),
                held_out=name in self.data.held_out,
                shards=shards[name],
            )
            for name, frames in self.splits.items()
        }
        return Manifest(
            dataset=self.settings.dataset,
            layout=self.data.layout,
            generated=self.settings.scenes is not None,
            labels=self.labels,
            inputs=inputs,
            frame_size=list(self._sizes.most_common(1)[0][0]),
            splits=splits,
            fingerprint=self.fingerprint(),
        )

    def fingerprint(self) -> str:
        reading = self.labels.model_dump_json(include={"classes"}) + self.sensor.model_dump_json()
        return hashlib.sha256(self._fingerprint.digest() + reading.encode()).hexdigest()

    def notes(self) -> list[str]:
        """What can be trained on, but may not be what the user meant. Call it after `frames`."""
        notes = [*self.data.notes, *self._stuck.notes(self.sensor.kind)]
        if unlabelled := sum(map(len, self.data.unlabelled.values())):
            notes.append(
                f"{unlabelled} frames have no label, and are neither trained on nor scored."
            )
        if self.problems:
            return notes
        notes += self._alignment.notes()
        pixels = zip(
            self.labels.classes,
            self.class_pixels["train"],
            np.sum(list(self.class_pixels.values()), 0),
            strict=True,
        )
        if unlearnt := [name for name, in_train, anywhere in pixels if anywhere and not in_train]:
            notes.append(f"These classes are scored but absent from train: {', '.join(unlearnt)}.")
        if not _deviation(self._x_moments).any():
            notes.append(f"The {self.sensor.kind} image has one value in all of train.")
        return notes

    def x_frame_means(self) -> list[float]:
        """The least and the greatest in train."""
        return _rounded(np.array(self._x_range))

    def _check_frame(self, raw: RawFrame) -> CheckedFrame | list[Problem]:
        try:
            return check_frame(raw, self.labels, self.sensor, self.settings)
        except DataError as error:
            return error.problems

    def _count(self, split: str, raw: RawFrame, frame: CheckedFrame) -> None:
        self._fingerprint.update(
            f"{split} {raw.name!a}".encode() + frame.inputs_digest + frame.label_digest
        )
        self.class_pixels[split] += frame.class_pixels
        self._stuck.add(raw, frame.x_key)
        if (background := self.labels.background) is not None:
            in_background = frame.class_pixels[self.labels.classes.index(background)]
            self._background.add(raw, in_background / frame.frame.label.size)
        if split == "train":
            self._rgb_moments += frame.rgb_moments
            self._x_moments += frame.x_moments
            self._sizes[frame.frame.label.shape] += 1
            if frame.x_mean is not None:
                means = [*self._x_range, frame.x_mean]
                self._x_range = [min(means), max(means)]

    def _check_whole(self) -> None:
        if self.problems:  # the checks below would only repeat them
            return
        for split, pixels in self.class_pixels.items():
            if not pixels.any():
                message = f"has no labelled pixel in {split}. Check the labels and data.ignore."
                self.problems.append(Problem(str(self.path), message))
        if self._for_training and not self._x_moments.any():
            message = f"has no {self.sensor.kind} reading in train. Check the second images."
            self.problems.append(Problem(str(self.path), message))
        elif self._for_training and (unit := self.sensor.unit):
            [mean], _ = _mean_and_std(self._x_moments)
            if not NEAREST_MM <= mean <= FARTHEST_MM:
                message = (
                    f"averages {mean / 1000:g} m if read in {unit_name(unit)}. Correct data.x_unit."
                )
                self.problems.append(Problem(str(self.path), message))


def _deviation(moments: np.ndarray) -> np.ndarray:
    """Zero where it is only rounding."""
    count, total, squares = moments
    deviation = np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0))
    return np.where(deviation > 1e-6 * np.abs(total / count), deviation, 0)


def _mean_and_std(moments: np.ndarray) -> tuple[list[float], list[float]]:
    deviation = _deviation(moments)
    return _rounded(moments[1] / moments[0]), _rounded(np.where(deviation, deviation, 1))


def _rounded(values: np.ndarray) -> list[float]:
    """Drop the digits that depend on a processor's order of summation."""
    return [float(f"{value:.7g}") for value in values]
