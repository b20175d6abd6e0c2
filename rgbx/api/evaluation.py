"""`rgbx.evaluate`."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rgbx.api.raw_frames import RawFrames
from rgbx.base.errors import RgbxError
from rgbx.base.validation import mapping
from rgbx.data.manifest import EVERY_FRAME
from rgbx.data.splits.frame_ids import frame_id
from rgbx.evaluation.deployed import deployed_confusion
from rgbx.evaluation.metrics import Scores, score
from rgbx.experiments.overrides import nested
from rgbx.frames.pairs import Frame
from rgbx.inference.loading import export_at, load
from rgbx.inference.segmenter import Segmenter


def evaluate(
    model: Segmenter | str | os.PathLike[str],
    data: str | os.PathLike[str],
    dataset: str | None = None,
    split: str = "val",
    settings: Mapping[str, Any] | None = None,
) -> Scores:
    """Score a segmenter, model folder or export on a `split` of raw data, or on `all` of it.

    The data is read as the model's own was, unless `settings` says otherwise:
    `{"data.x_folder": "ir"}`. Scores are in percent, at one scale and at the labels' size.
    """
    if not isinstance(model, Segmenter):
        model = load(model, backend="auto" if export_at(Path(model)) else "torch")
    overrides = nested(settings or {})
    given = mapping(overrides.pop("data", None), "data")
    if overrides or "path" in given:
        raise RgbxError("rgbx.evaluate takes only settings under data, other than its path.")
    raw = RawFrames(model.config, Path(data).expanduser(), split, dataset, given)
    frames: Iterable[Frame] = raw
    if model.config.frames and split != "train":
        frames = _watched(raw, model.config.frames.seen, split)
    return score(deployed_confusion(model, frames, raw.labels, raw.x_unit))


def _watched(frames: Iterable[Frame], seen: set[str], split: str) -> Iterator[Frame]:
    """Frames that were trained on are left out of val and test, and else only told of."""
    total, trained_on, keep = 0, 0, split == EVERY_FRAME
    for frame in frames:
        is_seen = frame_id(frame.name, frame.rgb) in seen
        total, trained_on = total + 1, trained_on + is_seen
        if keep or not is_seen:
            yield frame
    finding = f"The model was trained on {trained_on} of these {total} frames"
    if trained_on == total and not keep:
        raise RgbxError(f"{finding}. Give other frames for {split}.")
    if trained_on:
        fate = "scored too" if keep else "left out"
        logging.getLogger(__name__).warning("%s, and those are %s.", finding, fate)
