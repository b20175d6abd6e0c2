"""How a split reaches the training loop."""

from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor

from rgbx.frames.preprocessing import InputSpec, Size
from rgbx.training.sampler import Plan
from rgbx.training.settings import TrainSettings

Loaded = TypeVar("Loaded")


class FrameSetup(NamedTuple):
    scale: float
    crop: Size
    inputs: InputSpec
    settings: TrainSettings
    device: torch.device


class FrameSource(Generic[Loaded]):
    def load(self, steps: Plan) -> Iterator[Loaded]:
        """What `prepare` needs for each step. It is read ahead, on other threads."""
        raise NotImplementedError

    def prepare(self, loaded: Loaded, step: Plan) -> tuple[Tensor, ...]:
        """The network's inputs, and then the labels."""
        raise NotImplementedError

    def whole(self, positions: Iterable[int]) -> Iterator[tuple[Tensor, ...]]:
        """Likewise for each frame once, with no augmentation."""
        raise NotImplementedError
