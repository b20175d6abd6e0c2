"""Frames through decoding, network and writing, which overlap on a few threads."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np

from rgbx.base.errors import Problem, RgbxError
from rgbx.base.parallel import ordered_map, usable_cores
from rgbx.base.progress import progress
from rgbx.frames.files import Slice
from rgbx.frames.visualisation import overlay
from rgbx.inference.segmenter import Segmenter
from rgbx.prediction.outputs import CONFIDENCE, OVERLAYS, Outputs, confidence_pixels, write_image
from rgbx.prediction.sources import InputPair, find_images
from rgbx.prediction.video import SUFFIXES, Video, colour_pixels, sensor_pixels, writing_video

RATE_TOLERANCE = 0.02
MOST_THREADS = 16


class Prediction:
    """Made before a model is loaded, so that a wrong path or a taken name is refused at once."""

    frames: Iterable[InputPair]

    def __init__(self, rgb: Path, x: Path | None, outputs: Outputs) -> None:
        paths = [rgb, x] if x else [rgb]
        for path in paths:
            if not path.exists():
                raise RgbxError(f"{path} does not exist.")
        self._outputs, self._videos = outputs, _videos(paths)
        self.problems: list[Problem] = []
        if self._videos:
            self.length = self._videos[0].length
            names = [f"{rgb.stem}/{index:06d}" for index in range(self.length)]
            self.frames, inputs = _video_frames(names, self._videos), list(map(str, paths))
        else:
            self.frames, self.problems, inputs = find_images(rgb, x, outputs.folder)
            self.length, names = len(self.frames), [frame.name for frame in self.frames]
        targets = [path for name in names for path in self._files(name).values()]
        self._film = None
        self._outdated = outputs.later_frames(rgb.stem, self.length) if self._videos else []
        targets += self._outdated
        if self._videos and outputs.overlay:
            self._film = outputs.folder / OVERLAYS / f"{rgb.stem}.mp4"
            targets.append(self._film)
        outputs.check_free(targets, inputs)

    def run(self, segmenter: Segmenter, x_unit: str | None, report: Callable[[str], None]) -> int:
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
                if self._film and outcome is not None:
                    self._film.parent.mkdir(exist_ok=True)
                    rate = self._videos[0].rate
                    append = append or stack.enter_context(writing_video(self._film, rate))
                    append(outcome)
        for path in self._outdated:
            path.unlink(missing_ok=True)
        return written

    def _files(self, name: str) -> dict[str, Path]:
        return self._outputs.files(name, overlay=not self._videos)

    def _attempt(
        self, segmenter: Segmenter, x_unit: str | None, frame: InputPair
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


def _videos(paths: list[Path]) -> list[Video]:
    films = [path for path in paths if path.suffix.lower() in SUFFIXES and not path.is_dir()]
    if films and films != paths:
        raise RgbxError(f"Of {paths[0]} and {paths[1]} only one is a video. Give two, or none.")
    videos = [Video(path) for path in films]
    if len(videos) == 2:
        rgb, x = videos
        if rgb.length != x.length or abs(rgb.rate / x.rate - 1) > RATE_TOLERANCE:
            sides = (
                f"{v.path} has {v.length} frames at {float(v.rate):.4g} a second" for v in videos
            )
            raise RgbxError(
                f"{', and '.join(sides)}. Frames pair by their number, so cut and resample the "
                "videos to the same moments."
            )
    return videos


def _video_frames(names: list[str], videos: list[Video]) -> Iterator[InputPair]:
    streams = zip(*(video.frames() for video in videos), strict=True)
    for index, (decoded, name) in enumerate(zip(streams, names, strict=False)):
        rgb, *x = (
            Slice(f"{video.path}, frame {index},", partial(pixels, frame))
            for video, frame, pixels in zip(
                videos, decoded, (colour_pixels, sensor_pixels), strict=False
            )
        )
        yield InputPair(name, rgb, x[0] if x else None)
