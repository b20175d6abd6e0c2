"""A split as a frozen encoder's maps, for a few fixed augmentations of each frame: its views.

A view follows from the frame's images and its number, and not from the seed, the label or the other
frames. So every training on that frame finds it in the cache.
"""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rgbx.base.digests import digest
from rgbx.base.parallel import ordered_map
from rgbx.base.source import code_digest
from rgbx.data.batches import WorkingFrames
from rgbx.data.shards import ShardReader
from rgbx.frames.preprocessing import Size, resize_label
from rgbx.frames.tensors import Normalise
from rgbx.training.augmentation.geometric import (
    DRAWS_PER_FRAME,
    augment,
    move_labels,
    placements,
    sampling_grid,
)
from rgbx.training.augmentation.photometric import PHOTOMETRIC_DRAWS, PhotometricAugmentation
from rgbx.training.cached_encoder import CachedEncoder, Maps
from rgbx.training.frame_source import FrameSetup, FrameSource
from rgbx.training.sampler import Plan

IN_PLACE = np.array([[1, 1, 0, 0]], np.float32)
NO_SPOT = np.full((1, 2), np.nan)


class _Change(NamedTuple):
    """What makes a view of a frame."""

    size: Size
    placement: np.ndarray
    photometric_draws: np.ndarray | None = None


class _View(NamedTuple):
    position: int
    change: _Change
    key: str
    maps: Maps | None
    label: np.ndarray
    """Of the whole frame, at the working size."""


class CachedViews(FrameSource[list[_View]]):
    """Gives the inputs of `FrozenEncoderNetwork.decode`."""

    def __init__(self, reader: ShardReader, setup: FrameSetup, encoder: CachedEncoder) -> None:
        self._reader, self._setup, self._encoder = reader, setup, encoder
        self._frames = WorkingFrames(reader, setup.scale, setup.device, cache_gb=0)
        self._normalise = Normalise(setup.inputs).to(setup.device)
        self._photometric = PhotometricAugmentation(setup.settings, setup.inputs).to(setup.device)
        self._images_digest = cache(reader.images_digest)
        code = code_digest(f"{__name__}:CachedViews")
        self._key = digest(code, setup.inputs.preprocessing(), setup.scale)

    def load(self, steps: Plan) -> Iterator[list[_View]]:
        per_frame = self._setup.settings.views_per_frame(len(self._reader))
        numbers = (steps.placement_draws[..., 0] * per_frame).astype(int)
        wanted = zip(steps.positions.ravel().tolist(), numbers.ravel().tolist(), strict=True)
        size = steps.positions.shape[1]
        views = ordered_map(lambda view: self._look_up(*view), wanted, ahead=2 * size)
        for _ in steps.positions:
            yield list(islice(views, size))

    def prepare(self, loaded: list[_View], step: Plan) -> tuple[Tensor, ...]:
        samples = []
        for view, draws in zip(loaded, step.placement_draws, strict=True):
            sample = self._sample(view)
            mirrored = self._setup.settings.flip and draws[3] < 0.5
            samples.append([part.flip(1) for part in sample] if mirrored else sample)
        return self._batch(samples)

    def whole(self, positions: Iterable[int]) -> Iterator[tuple[Tensor, ...]]:
        for view in ordered_map(self._look_up, positions):
            yield self._batch([self._sample(view)])

    def _look_up(self, position: int, number: int | None = None) -> _View:
        """With no number, the whole frame as it is."""
        images, label = self._images_digest(position), self._reader.label(position)
        size = self._setup.inputs.working_size(label.shape[:2], self._setup.scale)
        change = _Change(size, IN_PLACE) if number is None else self._change(images, number, size)
        placement = (change.placement + 0).tolist()  # the sum turns -0 into 0
        key = digest(self._key, images, change.size, placement)
        if change.photometric_draws is not None:
            settings = self._setup.settings
            key = digest(key, number, settings.jitter, settings.sensor_drop)
        return _View(position, change, key, self._encoder.look_up(key), resize_label(label, size))

    def _change(self, images_digest: str, number: int, size: Size) -> _Change:
        """Every second view is mirrored. The first, and its mirror image, are otherwise plain."""
        settings, crop = self._setup.settings, self._setup.crop
        random = np.random.default_rng([int(images_digest, 16), number])
        draws = random.random((1, DRAWS_PER_FRAME))
        draws[:, 3] = 1 - number % 2
        if number <= settings.flip:
            plain = settings.model_copy(update={"zoom": [settings.plain_zoom] * 2})
            return _Change(crop, placements(draws, NO_SPOT, [size], crop, plain))
        placement = placements(draws, NO_SPOT, [size], crop, settings)
        return _Change(crop, placement, random.random((1, PHOTOMETRIC_DRAWS), np.float32))

    def _sample(self, view: _View) -> list[Tensor]:
        """The maps, and then the label."""
        # An earlier sample may have filled the cache since this one was looked up.
        maps = view.maps or self._encoder.look_up(view.key) or self._encode(view)
        placement = torch.from_numpy(view.change.placement)
        grid = sampling_grid(placement, view.label.shape, view.change.size)
        label = move_labels(torch.from_numpy(view.label)[None], grid)[0]
        return [*map(torch.from_numpy, maps), label]

    def _encode(self, view: _View) -> Maps:
        (size, placement, draws), device = view.change, self._setup.device
        [batch] = self._frames.batches([[view.position]])
        rgb, x, _ = augment(batch, torch.from_numpy(placement).to(device), size, self._normalise)
        if draws is not None:
            rgb, x = self._photometric(rgb, x, torch.from_numpy(draws).to(device))
        return self._encoder.encode(view.key, rgb, x)

    def _batch(self, samples: list[list[Tensor]]) -> tuple[Tensor, ...]:
        stacked = (torch.stack(parts) for parts in zip(*samples, strict=True))
        *maps, labels = (part.to(self._setup.device) for part in stacked)
        return *(one.permute(0, 3, 1, 2).float() for one in maps), labels
