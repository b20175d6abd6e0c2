"""A split as a network's inputs, augmented anew at each step."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from rgbx.data.batches import Batch, WorkingFrames
from rgbx.data.shards import ShardReader
from rgbx.frames.tensors import Normalise
from rgbx.training.augmentation.geometric import augment, placements
from rgbx.training.augmentation.photometric import PhotometricAugmentation
from rgbx.training.frame_source import FrameSetup, FrameSource
from rgbx.training.sampler import Plan


class FreshFrames(FrameSource[Batch]):
    def __init__(self, reader: ShardReader, setup: FrameSetup) -> None:
        self._setup = setup
        self._frames = WorkingFrames(reader, setup.scale, setup.device, setup.settings.cache_gb)
        self._normalise = Normalise(setup.inputs).to(setup.device)
        self._photometric = PhotometricAugmentation(setup.settings, setup.inputs).to(setup.device)

    def load(self, steps: Plan) -> Iterator[Batch]:
        return self._frames.batches(steps.positions.tolist())

    def prepare(self, loaded: Batch, step: Plan) -> tuple[Tensor, ...]:
        crop, settings = self._setup.crop, self._setup.settings
        placement = placements(step.placement_draws, step.spots, loaded.sizes, crop, settings)
        moves, draws = (
            torch.from_numpy(values.astype(np.float32)).to(self._setup.device, non_blocking=True)
            for values in (placement, step.photometric_draws)
        )
        rgb, x, label = augment(loaded, moves, crop, self._normalise)
        return *self._photometric(rgb, x, draws), label

    def whole(self, positions: Iterable[int]) -> Iterator[tuple[Tensor, ...]]:
        for batch in self._frames.alike_batches(positions):
            yield *self._normalise(batch.rgb, batch.x), batch.label
