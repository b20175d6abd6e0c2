"""The `train` section of an experiment."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from rgbx.base.errors import RgbxError
from rgbx.base.schema import Schema

_Pair = Field(min_length=2, max_length=2)


class TrainSettings(Schema):
    epochs: int | None = Field(None, ge=1)
    """Null: as many as it takes to see `samples` frames."""
    samples: int = Field(100_000, ge=1)
    passes_per_epoch: int = Field(1, ge=1)
    """How often an epoch shows each frame."""
    batch_size: int = Field(8, ge=1, le=4096)
    """Frames in each step, over all workers together."""

    optimizer: Literal["adamw", "ranger", "sgd"] = "adamw"
    learning_rate: float = Field(3e-4, gt=0, le=10)
    backbone_rate_factor: float = Field(1, ge=0)
    """The backbones' share of the learning rate."""
    fusion_rate_factor: float = Field(1, ge=0)
    """That of the fusion modules: LFM, L-CFM and G-CFM."""
    weight_decay: float = Field(5e-4, ge=0)
    schedule: Literal["cosine", "poly"] = "cosine"
    poly_power: float = Field(0.9, gt=0)
    warmup: float = Field(0, ge=0, lt=1)
    """The share of the steps over which the rate rises from zero."""
    prior_bias: bool = False
    """Start the classifier at the classes' weighted shares, and not with all equally likely."""

    short_side: int | None = Field(None, ge=32)
    """Work at the scale that shrinks the usual frame's shorter side to this. Null: full size."""
    zoom: Annotated[list[Annotated[float, Field(ge=0.1, le=10)]], _Pair] = [1, 1]
    """The least and greatest random scaling."""
    log_zoom: bool = False
    """Draw the zoom evenly in its logarithm, so that halving is as likely as doubling."""
    crop: Annotated[list[Annotated[int, Field(ge=32)]], _Pair] | None = None
    """Height and width before shrinking to the working scale. Null: as `patch` says."""
    patch: float | None = Field(None, ge=0.1, le=1)
    """The side of square crops, as a share of the usual frame's shorter one. Null: whole frames."""
    flip: bool = True
    rare_share: float = Field(0, ge=0, le=1)
    """The share of crops whose frame and place are drawn in favour of rare classes."""
    jitter: float = Field(0, ge=0, le=2)
    """The strength of random changes in colour, and in the second image's level and contrast."""
    sensor_drop: float = Field(0, ge=0, le=0.5)
    """The share of crops with black RGB, and that of other crops with a dead second sensor."""
    cached_views: int | None = Field(None, ge=1)
    """For a frozen encoder: fixed augmentations, over all frames. Null: a new one each time."""

    validations: int = Field(20, ge=1)
    """How many times validation is scored, evenly spread over the epochs."""
    keep: Literal["best", "last"] = "best"
    """`best` goes by validation mIoU, and is `last` if there is no validation split."""
    seed: int = Field(0, ge=0, lt=2**32)

    workers: int = Field(1, ge=1)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    """`auto` is mixed precision wherever the hardware has it."""
    compile: bool = True
    """Compile the step on a GPU."""
    cache_gb: float = Field(4, ge=0)
    """Memory for decoded frames, for each worker and split. The rest is decoded when needed."""
    feature_cache_gb: float = Field(20, ge=0)
    """The most disk space for cached views, over all projects."""
    checkpoint_seconds: float = Field(300, ge=0)
    """The longest time between checkpoints."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.zoom[0] > self.zoom[1]:
            raise RgbxError(f"zoom must be [least, greatest], such as {self.zoom[::-1]}.")
        return self

    def effective(self) -> dict[str, Any]:
        """The settings that can change the trained weights."""
        unused = {
            "cache_gb": True,
            "feature_cache_gb": True,
            "cached_views": self.cached_views is None,
            "checkpoint_seconds": True,
            "samples": self.epochs is not None,
            "patch": self.crop is not None,
            "poly_power": self.schedule != "poly",
        }
        return {key: value for key, value in self.model_dump().items() if not unused.get(key)}

    def crop_size(self, frame_size: Sequence[int]) -> Sequence[float]:
        """Before shrinking to the working scale."""
        whole = [side * self.plain_zoom for side in frame_size]
        return self.crop or ([self.patch * min(frame_size)] * 2 if self.patch else whole)

    @property
    def plain_zoom(self) -> float:
        """That of a frame's first cached view, which sets the size of all: padding costs a pass."""
        whole_frames = not (self.crop or self.patch)
        return min(1, self.zoom[0]) if self.cached_views and whole_frames else 1

    def views_per_frame(self, frames: int) -> int:
        return max(1, round((self.cached_views or 0) / frames))

    def steps_per_epoch(self, frames: int) -> int:
        """A last, smaller batch is dropped."""
        return max(1, frames * self.passes_per_epoch // self.batch_size)

    def epoch_count(self, frames: int) -> int:
        samples_per_epoch = self.steps_per_epoch(frames) * self.batch_size
        return self.epochs or max(1, math.floor(self.samples / samples_per_epoch + 0.5))
