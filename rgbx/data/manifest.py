"""The record of a prepared data set, kept beside its shards."""

from rgbx.base.schema import Document, Schema
from rgbx.frames.labels import LabelScheme
from rgbx.frames.preprocessing import InputSpec

SPLITS = ("train", "val", "test")
EVERY_FRAME = "all"
"""In place of a split."""
MANIFEST_FILE = "manifest.json"


class Shard(Schema):
    file: str
    frames: int
    sha256: str


class Split(Schema):
    frames: int
    class_pixels: list[int]
    held_out: bool
    """Whether rgbx chose these frames, because the data set has no such split."""
    shards: list[Shard]


class Manifest(Document):
    dataset: str | None
    layout: str
    generated: bool
    labels: LabelScheme
    inputs: InputSpec
    frame_size: list[int]
    """The commonest prepared height and width in the training split."""
    splits: dict[str, Split]
    fingerprint: str
    """SHA-256 of every frame's split, name and decoded pixels, and of how they are read."""

    @property
    def model_inputs(self) -> InputSpec:
        return self.inputs.model_copy(update={"usual_size": self.frame_size})
