"""What one training is given, and what it reports."""

from typing import Any, NamedTuple

from rgbx.base.schema import Schema
from rgbx.data.manifest import Manifest
from rgbx.data.splits.model_frames import ModelFrames
from rgbx.models.catalogue import Architecture
from rgbx.models.settings import LossSettings
from rgbx.training.settings import TrainSettings


class Job(Schema):
    architecture: Architecture
    pretrained: bool | str
    """As in `NetworkSettings`, but never a registered model."""
    train: TrainSettings
    loss: LossSettings
    measurements: dict[str, Any] = {}
    """The results of the model's earlier `Measurement` steps, by name."""
    origin: dict[str, str | int | bool | None] = {}
    start_frames: ModelFrames = ModelFrames()

    def scale(self, manifest: Manifest) -> float:
        short_side = self.train.short_side
        return min(1.0, short_side / min(manifest.frame_size)) if short_side else 1.0


History = list[dict[str, float]]
"""One point of the curves for each epoch."""
CURVES = {"loss": "loss", "val": "working_val_miou"}
"""The measures that are shown and plotted, by their short names."""


class Progress(NamedTuple):
    """With neither `measures` nor `message`, it comes from all workers at the same step."""

    step: int
    steps: int
    measures: dict[str, float]
    """One point of the curves at the end of an epoch; otherwise empty."""
    message: str = ""
    """Something to tell the user, in place of all else."""
