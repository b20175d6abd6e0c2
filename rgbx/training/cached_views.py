"""A split as a frozen encoder's maps, for a few fixed augmentations of each frame: its views.

A view follows from the frame's images and its number, and not from the seed, the label or the other
frames. So every training on that frame finds it in the cache.
"""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rgbx.base.digests import digest
from rgbx.base.hardware import choose_precision, mixed_precision
from rgbx.base.parallel import ordered_map
from rgbx.base.source import code_digest
from rgbx.data.shards import ShardReader
from rgbx.frames.preprocessing import InputSpec, Size, resize_label
from rgbx.frames.tensors import to_tensor
from rgbx.models.frozen import FrozenEncoder
from rgbx.training.augmentation.geometric import (
    DRAWS_PER_FRAME,
    move_labels,
    placements,
    sampling_grid,
)
from rgbx.training.augmentation.photometric import PHOTOMETRIC_DRAWS
from rgbx.training.feature_cache import FeatureCache, cache_folder
from rgbx.training.fresh_frames import FreshFrames
from rgbx.training.sampler import Plan
from rgbx.training.settings import TrainSettings

UNCHANGED = {"zoom": [1, 1], "log_zoom": False, "jitter": 0, "sensor_drop": 0}
"""The settings of a frame's first view, and of its second, the mirror image."""
CPU = torch.device("cpu")


class _View(NamedTuple):
    position: int
    draws: Plan | None
    """None for the whole frame as it is."""
    plain: bool
    key: str
    maps: list[np.ndarray] | None
    """(h, w, C) float16 each, if the cache has them."""
    label: np.ndarray
    """Of the whole frame, at the working size."""


class CachedViews:
    """Has the methods of `FreshFrames`, and gives the inputs of `FrozenEncoderNetwork.decode`."""

    def __init__(
        self,
        reader: ShardReader,
        scale: float,
        crop: Size,
        inputs: InputSpec,
        settings: TrainSettings,
        device: torch.device,
        encoder: FrozenEncoder,
    ) -> None:
        self._reader, self._scale, self._crop, self._inputs = reader, scale, crop, inputs
        self._device, self._encoder, self._flip = device, encoder, settings.flip
        self._dtype = choose_precision(settings.precision, device)
        self._views = settings.views_per_frame(len(reader))
        varied = settings.model_copy(update={"cache_gb": 0})
        self._settings = {False: varied, True: varied.model_copy(update=UNCHANGED)}
        self._frames = {
            plain: FreshFrames(reader, scale, crop, inputs, own, device)
            for plain, own in self._settings.items()
        }
        self._cache = FeatureCache(cache_folder(), settings.feature_cache_gb)
        self._images_digest = cache(reader.images_digest)
        self._key = digest(
            _encoder_digest(encoder),
            inputs.preprocessing(),
            [scale, str(self._dtype), _arithmetic(device)],
        )

    def load(self, steps: Plan) -> Iterator[list[_View]]:
        numbers = (steps.placement_draws[..., 0] * self._views).astype(int)
        wanted = zip(steps.positions.ravel().tolist(), numbers.ravel().tolist(), strict=True)
        size = steps.positions.shape[1]
        views = ordered_map(lambda view: self._look_up(*view), wanted, ahead=2 * size)
        for _ in steps.positions:
            yield list(islice(views, size))

    def prepare(self, views: list[_View], step: Plan) -> tuple[Tensor, ...]:
        samples = []
        for view, draws in zip(views, step.placement_draws, strict=True):
            sample = [*self._maps(view), self._cropped_label(view)]
            mirrored = self._flip and draws[3] < 0.5
            samples.append([part.flip(1) for part in sample] if mirrored else sample)
        return self._batch(samples)

    def whole(self, positions: Iterable[int]) -> Iterator[tuple[Tensor, ...]]:
        for view in ordered_map(self._look_up, positions):
            yield self._batch([[*self._maps(view), to_tensor(view.label, CPU)]])

    def _look_up(self, position: int, number: int | None = None) -> _View:
        images, label = self._images_digest(position), self._reader.label(position)
        label = resize_label(label, self._inputs.working_size(label.shape[:2], self._scale))
        key, draws = digest(self._key, images), None
        plain = number is None or number <= self._flip
        if number is not None:
            changes = self._settings[plain].model_dump(include={*UNCHANGED, "flip"})
            key = digest(key, number, self._crop, changes)
            draws = _draws(position, images, number)
        return _View(position, draws, plain, key, self._cache.get(key), label)

    @torch.no_grad()
    def _maps(self, view: _View) -> list[Tensor]:
        """Each view is encoded alone, since a batch would round it by its company."""
        maps = view.maps or self._cache.get(view.key)  # it may have come since it was looked up
        if maps is None:
            frames = self._frames[view.plain]
            if view.draws is None:
                [(rgb, x, _)] = frames.whole([view.position])
            else:
                [batch] = frames.working.batches([[view.position]])
                rgb, x, _ = frames.prepare(batch, view.draws)
            with mixed_precision(self._device, self._dtype):
                encoded = self._encoder(rgb, x)
            maps = [one[0].permute(1, 2, 0).half().contiguous().cpu().numpy() for one in encoded]
            self._cache.put(view.key, maps)
        return [torch.from_numpy(one) for one in maps]

    def _cropped_label(self, view: _View) -> Tensor:
        assert view.draws
        size, settings = view.label.shape[:2], self._settings[view.plain]
        placement = placements(
            view.draws.placement_draws, view.draws.spots, [size], self._crop, settings
        )
        grid = sampling_grid(torch.from_numpy(placement), size, self._crop)
        return move_labels(to_tensor(view.label, CPU)[None], grid)[0]

    def _batch(self, samples: list[list[Tensor]]) -> tuple[Tensor, ...]:
        *maps, labels = (
            torch.stack(parts).to(self._device) for parts in zip(*samples, strict=True)
        )
        return *(one.permute(0, 3, 1, 2).float() for one in maps), labels


def _draws(position: int, images_digest: str, number: int) -> Plan:
    """A step with this one view. Every second view is mirrored."""
    random = np.random.default_rng([int(images_digest, 16), number])
    placement = random.random((1, DRAWS_PER_FRAME))
    placement[:, 3] = 1 - number % 2
    photometric = random.random((1, PHOTOMETRIC_DRAWS))
    return Plan(np.array([position]), placement, photometric, np.full((1, 2), np.nan))


def _encoder_digest(encoder: FrozenEncoder) -> str:
    weights = hashlib.sha256()
    for tensor in encoder.state_dict().values():
        weights.update(tensor.cpu().contiguous().numpy().data)
    classes = (f"{kind.__module__}:{kind.__name__}" for kind in (type(encoder), CachedViews))
    return digest(encoder.settings, weights.hexdigest(), code_digest(*classes))


def _arithmetic(device: torch.device) -> list[object]:
    """What can change the last digits. Weights must not depend on who has filled the cache."""
    libraries: list[object] = [version("torch"), version("timm")]
    if device.type == "cuda":
        return [*libraries, torch.cuda.get_device_name(device)]
    return [*libraries, torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()]
