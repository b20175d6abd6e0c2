"""One split at the working scale, decoded once and kept on the device as far as it fits."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rgbx.base.parallel import ordered_map
from rgbx.data.shards import ShardReader
from rgbx.frames.labels import IGNORE
from rgbx.frames.preprocessing import resize_label
from rgbx.frames.tensors import to_tensor

ALIKE_BATCH_PIXELS = 2**21
GPU_SHARE = 1 / 8
"""The most of a GPU's memory that one split may take."""


class Sample(NamedTuple):
    name: str
    rgb: Tensor
    """(h, w, 3) uint8."""
    x: Tensor
    """(h, w, C) float32 readings, NaN where missing."""
    label: Tensor
    """(h, w) uint8."""


class Batch(NamedTuple):
    """Stacked samples. Smaller ones are padded below and to the right, as missing and ignored."""

    names: list[str]
    sizes: list[tuple[int, int]]
    rgb: Tensor
    x: Tensor
    label: Tensor


class WorkingFrames:
    def __init__(
        self, reader: ShardReader, scale: float, device: torch.device, cache_gb: float
    ) -> None:
        self._reader, self._scale, self._device = reader, scale, device
        self._inputs = reader.manifest.model_inputs
        self._cache: dict[int, Sample] = {}
        self._room = cache_gb * 2**30
        if device.type == "cuda":
            self._room = min(
                self._room, GPU_SHARE * torch.cuda.get_device_properties(device).total_memory
            )

    def __len__(self) -> int:
        return len(self._reader)

    def batches(self, plan: Sequence[Sequence[int]]) -> Iterator[Batch]:
        """A batch for each group of positions in `plan`."""
        samples = self._samples(chain.from_iterable(plan), ahead=2 * max(map(len, plan), default=0))
        for group in plan:
            yield _stack(list(islice(samples, len(group))))

    def alike_batches(self, positions: Iterable[int]) -> Iterator[Batch]:
        """Each frame once, in batches of one size, which need no padding."""
        waiting: list[Sample] = []
        for sample in self._samples(positions):
            full = len(waiting) * sample.label.numel() >= ALIKE_BATCH_PIXELS
            if waiting and (full or sample.label.shape != waiting[0].label.shape):
                yield _stack(waiting)
                waiting = []
            waiting.append(sample)
        if waiting:
            yield _stack(waiting)

    def _samples(self, positions: Iterable[int], ahead: int = 0) -> Iterator[Sample]:
        if len(self._cache) == len(self):
            return (self._cache[position] for position in positions)
        return (
            self._place(*decoded) for decoded in ordered_map(self._decode, positions, ahead=ahead)
        )

    def _decode(self, position: int) -> tuple[int, str, Sequence[np.ndarray]]:
        if position in self._cache:
            return position, "", ()
        frame = self._reader[position]
        rgb, x = self._inputs.resample(frame.rgb, frame.x, self._scale)
        return position, frame.name, (rgb, x, resize_label(frame.label, rgb.shape[:2]))

    def _place(self, position: int, name: str, arrays: Sequence[np.ndarray]) -> Sample:
        """On the calling thread, since other threads must not disturb a CUDA graph's capture."""
        if position in self._cache:
            return self._cache[position]
        sample = Sample(name, *map(self._on_device, arrays))
        size = sum(array.nbytes for array in arrays)
        if size <= self._room:
            self._room -= size
            self._cache[position] = sample
        return sample

    def _on_device(self, array: np.ndarray) -> Tensor:
        tensor = to_tensor(array, torch.device("cpu"))
        if self._device.type != "cuda":
            return tensor
        # A copy from unpinned memory would wait for the step that is running.
        return tensor.pin_memory().to(self._device, non_blocking=True)


def _stack(samples: Sequence[Sample]) -> Batch:
    sizes = [(sample.label.shape[0], sample.label.shape[1]) for sample in samples]
    height, width = map(max, zip(*sizes, strict=True))

    def stack(images: Iterable[Tensor], fill: float) -> Tensor:
        padded = []
        for image in images:
            margins = [0, 0] * (image.ndim - 2) + [
                0,
                width - image.shape[1],
                0,
                height - image.shape[0],
            ]
            padded.append(F.pad(image, margins, value=fill) if any(margins) else image)
        return torch.stack(padded)

    return Batch(
        [sample.name for sample in samples],
        sizes,
        stack((sample.rgb for sample in samples), 0),
        stack((sample.x for sample in samples), torch.nan),
        stack((sample.label for sample in samples), IGNORE),
    )
