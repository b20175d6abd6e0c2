"""Frames through decoding, network and writing, which overlap on a few threads."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from rgbx.base.errors import Problem, RgbxError
from rgbx.base.parallel import ordered_map, usable_cores
from rgbx.base.progress import progress
from rgbx.frames.units import Unit
from rgbx.frames.visualisation import overlay
from rgbx.inference.segmenter import Segmenter
from rgbx.prediction.outputs import CONFIDENCE, OVERLAYS, Outputs, confidence_pixels, write_image
from rgbx.prediction.sources import InputPair, find_images
from rgbx.prediction.video import writing_video
from rgbx.prediction.video_pairs import VideoPairs, are_videos

MOST_THREADS = 16


class Prediction:
    """Made before a model is loaded, so that a wrong path or a taken name is refused at once."""

    frames: Iterable[InputPair]

    def __init__(
        self,
        rgb: Path,
        x: Path | None,
        outputs: Outputs,
        max_offset: float | None = None,
        x_start: float | None = None,
    ) -> None:
        paths = [rgb, x] if x else [rgb]
        for path in paths:
            if not path.exists():
                raise RgbxError(f"{path} does not exist.")
        self._outputs = outputs
        self._videos = VideoPairs(paths, max_offset, x_start) if are_videos(paths) else None
        self.problems: list[Problem] = []
        if self._videos:
            self.frames, self.notes = self._videos, self._videos.notes
            names, inputs = self._videos.names, list(map(str, paths))
        elif x_start is not None:
            raise RgbxError("--x-start is for videos.")
        else:
            images = find_images(rgb, x, outputs.folder, max_offset)
            self.frames, self.problems, self.notes = images.frames, images.problems, images.notes
            names, inputs = [frame.name for frame in images.frames], images.files
        self.length = len(names)
        targets = [path for name in names for path in self._files(name).values()]
        self._film = None
        earlier = outputs.video_frames(rgb.stem) if self._videos else []
        self._outdated = sorted(set(earlier) - set(targets))
        targets += self._outdated
        if self._videos and outputs.overlay:
            self._film = outputs.folder / OVERLAYS / f"{rgb.stem}.mp4"
            targets.append(self._film)
        outputs.check_free(targets, inputs)

    def run(self, segmenter: Segmenter, x_unit: Unit | None, report: Callable[[str], None]) -> int:
        """Return how many masks were written. Each frame that has none is reported."""
        for problem in self.problems:
            report(f"{problem.file} {problem.message}")
        written, threads = 0, min(usable_cores() + 1, MOST_THREADS)
        outcomes = ordered_map(partial(self._attempt, segmenter, x_unit), self.frames, threads)
        with ExitStack() as stack:
            append = None
            for outcome in progress(outcomes, self.length, "predict"):
                if isinstance(outcome, RgbxError):
                    if self._videos and not written:  # all of its frames are of one kind
                        raise outcome
                    report(str(outcome))
                    continue
                written += 1
                if self._film and self._videos and outcome is not None:
                    self._film.parent.mkdir(exist_ok=True)
                    rate = self._videos.rate
                    append = append or stack.enter_context(writing_video(self._film, rate))
                    append(outcome)
        for path in self._outdated:
            path.unlink(missing_ok=True)
        if self._videos:
            self._videos.check_whole()
        return written

    def _files(self, name: str) -> dict[str, Path]:
        return self._outputs.files(name, overlay=not self._videos)

    def _attempt(
        self, segmenter: Segmenter, x_unit: Unit | None, frame: InputPair
    ) -> np.ndarray | RgbxError | None:
        """Write the frame's files. Return its overlay, if one is wanted."""
        labels, images = segmenter.config.labels, {}
        try:
            pair = segmenter.read(frame.rgb, frame.x, x_unit)
            if self._outputs.confidence:
                indices, confidence = segmenter.indices_with_confidence(pair)
                images[CONFIDENCE] = confidence_pixels(confidence)
            else:
                indices = segmenter.indices(pair.rgb, pair.readings, pair.size)
            images["mask"] = labels.to_ids(indices)
            if self._outputs.overlay:
                images[OVERLAYS] = overlay(pair.picture, indices, labels)
            for kind, path in self._files(frame.name).items():
                write_image(path, images[kind])
        except RgbxError as error:
            return error
        return images.get(OVERLAYS)
