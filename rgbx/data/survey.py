"""One pass over a raw data set, on all cores, that finds every problem and fills the manifest."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rgbx.data.detect import detect_sensor
from rgbx.data.discover import discover
from rgbx.data.examine import Examined, examine
from rgbx.data.inputs import InputSpec
from rgbx.data.manifest import SPLITS, Manifest, Shard, Split
from rgbx.data.raw import DataError, Problem, RawFrame
from rgbx.data.settings import DataSettings
from rgbx.parallel import ordered_map
from rgbx.progress import progress

FOREIGN_UNIT_FACTOR = 100
"""A frame this many times nearer or farther than the usual one is in another unit."""


class Survey:
    def __init__(self, path: Path, settings: DataSettings) -> None:
        self.path, self.settings = path, settings
        self.data = discover(path, settings)
        self.labels = settings.label_scheme()
        self.sensor = detect_sensor(self.data, settings)
        self.size = settings.known.size if settings.known else None
        self.problems = list(self.data.problems)
        self.splits = {name: self.data.splits[name] for name in SPLITS if name in self.data.splits}
        self.class_pixels = {
            name: np.zeros(len(self.labels.classes), np.int64) for name in self.splits
        }
        self._rgb_moments, self._x_moments = np.zeros((3, 3)), np.zeros((3, self.sensor.channels))
        self._x_means: list[tuple[str, RawFrame, float]] = []
        self._sizes: Counter[tuple[int, ...]] = Counter()
        self._seen: dict[bytes, tuple[str, RawFrame]] = {}
        self._fingerprint = hashlib.sha256()

    def frames(self, title: str, threads: int | None = None) -> Iterator[tuple[str, Examined]]:
        """Each sound frame with its split, in order. Afterwards `problems` is complete."""
        work = [(split, frame) for split, frames in self.splits.items() for frame in frames]
        results = ordered_map(lambda item: self._examine(item[1]), work, threads)
        for (split, raw), result in zip(work, progress(results, len(work), title), strict=True):
            if isinstance(result, list):
                self.problems += result
            else:
                self._count(split, raw, result)
                yield split, result
        self._check_whole()
        self.problems = list(dict.fromkeys(self.problems))

    def manifest(self, shards: dict[str, list[Shard]]) -> Manifest:
        (rgb_mean, rgb_std), (x_mean, x_std) = map(
            _mean_and_std, (self._rgb_moments, self._x_moments)
        )
        x_means = [mean for split, _, mean in self._x_means if split == "train"]
        inputs = InputSpec(
            sensor=self.sensor,
            size=list(self.size) if self.size else None,
            rgb_mean=rgb_mean,
            rgb_std=rgb_std,
            x_mean=x_mean,
            x_std=x_std,
            x_frame_means=_rounded(np.array([min(x_means), max(x_means)])),
        )
        reading = self.labels.model_dump_json(include={"classes"}) + self.sensor.model_dump_json()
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
            fingerprint=hashlib.sha256(self._fingerprint.digest() + reading.encode()).hexdigest(),
        )

    def _examine(self, raw: RawFrame) -> Examined | list[Problem]:
        try:
            return examine(raw, self.labels, self.sensor, self.size)
        except DataError as error:
            return error.problems

    def _count(self, split: str, raw: RawFrame, frame: Examined) -> None:
        first_split, first = self._seen.setdefault(frame.inputs_digest, (split, raw))
        if first_split != split:
            twin = "" if first.rgb.name == raw.rgb.name else f" as {first.rgb.name}"
            cure = f"Keep it in one split, or put {raw.name!r} in data.exclude."
            message = f"is in {split}, and also in {first_split}{twin}. {cure}"
            self.problems.append(Problem(raw.rgb.name, message))
        self._fingerprint.update(
            f"{split} {raw.name!a}".encode() + frame.inputs_digest + frame.label_digest
        )
        self.class_pixels[split] += frame.class_pixels
        count, total, _ = frame.x_moments.sum(1)
        if count:
            self._x_means.append((split, raw, total / count))
        if split == "train":
            self._rgb_moments += frame.rgb_moments
            self._x_moments += frame.x_moments
            self._sizes[frame.frame.label.shape] += 1

    def _check_whole(self) -> None:
        if self.sensor.unit and self._x_means:
            usual = np.median([mean for *_, mean in self._x_means])
            for _, raw, mean in self._x_means:
                if not 1 / FOREIGN_UNIT_FACTOR < mean / usual < FOREIGN_UNIT_FACTOR:
                    message = (
                        f"averages {mean:g} mm, and most frames {usual:.0f}. Use one depth unit."
                    )
                    self.problems.append(Problem((raw.x or raw.rgb).name, message))
        if self.problems:  # the checks below would only repeat them
            return
        for split, pixels in self.class_pixels.items():
            if not pixels.any():
                message = f"has no labelled pixel in {split}. Check the labels and data.ignore."
                self.problems.append(Problem(str(self.path), message))
        if not self._x_moments.any():
            message = f"has no {self.sensor.kind} reading in train. Check the second images."
            self.problems.append(Problem(str(self.path), message))


def _mean_and_std(moments: np.ndarray) -> tuple[list[float], list[float]]:
    count, total, squares = moments
    mean = total / count
    std = np.sqrt(np.maximum(squares / count - mean**2, 0))
    return _rounded(mean), _rounded(np.where(std > 1e-6 * np.abs(mean), std, 1))


def _rounded(values: np.ndarray) -> list[float]:
    """Drop the digits that depend on a processor's order of summation."""
    return [float(f"{value:.7g}") for value in values]
