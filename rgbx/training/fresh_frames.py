"""A split as a network's inputs, augmented anew at each step."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from rgbx.data.batches import Batch, WorkingFrames
from rgbx.data.shards import ShardReader
from rgbx.frames.preprocessing import InputSpec, Size
from rgbx.frames.tensors import Normalise
from rgbx.training.augmentation.geometric import augment, placements
from rgbx.training.augmentation.photometric import PhotometricAugmentation
from rgbx.training.sampler import Plan
from rgbx.training.settings import TrainSettings


class FreshFrames:
    def __init__(
        self,
        reader: ShardReader,
        scale: float,
        crop: Size,
        inputs: InputSpec,
        settings: TrainSettings,
        device: torch.device,
    ) -> None:
        self.working = WorkingFrames(reader, scale, device, settings.cache_gb)
        self._crop, self._settings, self._device = crop, settings, device
        self._normalise = Normalise(inputs).to(device)
        self._photometric = PhotometricAugmentation(settings, inputs).to(device)

    def load(self, steps: Plan) -> Iterator[Batch]:
        """What `prepare` needs for each step. It is read ahead, on other threads."""
        return self.working.batches(steps.positions.tolist())

    def prepare(self, batch: Batch, step: Plan) -> tuple[Tensor, ...]:
        """The network's inputs, and then the labels."""
        placement = placements(
            step.placement_draws, step.spots, batch.sizes, self._crop, self._settings
        )
        moves, draws = (
            torch.from_numpy(values.astype(np.float32)).to(self._device, non_blocking=True)
            for values in (placement, step.photometric_draws)
        )
        rgb, x, label = augment(batch, moves, self._crop, self._normalise)
        return *self._photometric(rgb, x, draws), label

    def whole(self, positions: Iterable[int]) -> Iterator[tuple[Tensor, ...]]:
        """Likewise for each frame once, with no augmentation."""
        for batch in self.working.alike_batches(positions):
            yield *self._normalise(batch.rgb, batch.x), batch.label
