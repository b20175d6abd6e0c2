"""An epoch's frames and random draws. They follow from the seed and the epoch alone."""

from typing import NamedTuple

import numpy as np

from rgbx.data.shards import ShardReader
from rgbx.training.augmentation.geometric import DRAWS_PER_FRAME
from rgbx.training.augmentation.photometric import PHOTOMETRIC_DRAWS
from rgbx.training.rare_classes import SPOTS_PER_FRAME, map_rare_classes
from rgbx.training.settings import TrainSettings


class Plan(NamedTuple):
    """An epoch's parts start with the axes (steps, batch), for all workers together."""

    positions: np.ndarray
    placement_draws: np.ndarray
    photometric_draws: np.ndarray
    spots: np.ndarray
    """x and y in 0..1 of a point that the crop must hold, or NaN."""

    def select(self, steps: int | slice, frames: slice) -> "Plan":
        return Plan(*(part[steps, frames] for part in self))


class EpochSampler:
    def __init__(self, settings: TrainSettings, reader: ShardReader) -> None:
        self._settings, self._frames = settings, len(reader)
        self._rare_classes = map_rare_classes(reader) if settings.rare_share else None

    def __call__(self, epoch: int) -> Plan:
        settings = self._settings
        random = np.random.default_rng([settings.seed, epoch])
        shape = (settings.steps_per_epoch(self._frames), settings.batch_size)
        passes = [random.permutation(self._frames) for _ in range(settings.passes_per_epoch)]
        positions = np.resize(np.concatenate(passes), shape)
        draws = random.random((*shape, DRAWS_PER_FRAME)), random.random((*shape, PHOTOMETRIC_DRAWS))
        spots = np.full((*shape, 2), np.nan)
        if self._rare_classes:
            aimed = random.random(shape) < settings.rare_share
            chosen = random.choice(self._frames, aimed.sum(), p=self._rare_classes.chances)
            positions[aimed] = chosen
            spots[aimed] = self._rare_classes.spots[
                chosen, random.integers(SPOTS_PER_FRAME, size=len(chosen))
            ]
        return Plan(positions, *draws, spots)
