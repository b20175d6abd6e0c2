"""What one training is given, and what it reports."""

from typing import NamedTuple

from rgbx.base.schema import Document, Schema
from rgbx.data.manifest import Manifest
from rgbx.models.catalogue import Architecture
from rgbx.training.settings import LossSettings, TrainSettings


class Job(Schema):
    architecture: Architecture
    pretrained: bool | str
    """As in `NetworkSettings`, but never a registered model."""
    train: TrainSettings
    loss: LossSettings
    mean_weights: list[list[float | None]] | None = None
    """LRFNet's eq. 5. With them, eq. 6 joins the loss."""
    origin: dict[str, str | int | bool | None] = {}

    def scale(self, manifest: Manifest) -> float:
        short_side = self.train.short_side
        return min(1.0, short_side / min(manifest.frame_size)) if short_side else 1.0


class Progress(NamedTuple):
    step: int
    steps: int
    measures: dict[str, float]
    """One point of the curves at the end of an epoch; otherwise empty."""
    note: str = ""
    """Something to tell the user, in place of all else."""


class AttentionMeans(Document):
    """Eq. 5 for each class: RGB's mean share in each map. Null for a class with no pixels."""

    classes: list[str]
    spatial: list[float | None] | None = None
    context: list[float | None] | None = None
    fused: list[float | None] | None = None
    """Of the one LFM after the FFMs, in place of the other two."""

    def rows(self) -> list[list[float | None]] | None:
        return [row for row in (self.spatial, self.context, self.fused) if row] or None
