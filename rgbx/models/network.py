"""What the training loop and the predictor expect of every network."""

from collections.abc import Sequence
from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor, nn


class Heads(NamedTuple):
    """A network's outputs, each at the resolution at which it is computed."""

    logits: Tensor
    auxiliary_logits: tuple[Tensor, ...] = ()
    attention: tuple[Tensor, ...] = ()
    """LRFNet's maps W, (N, 1, h, w) in 0..1, in the order of `attention_maps`."""


class FusionNetwork(nn.Module):
    """Takes normalised RGB (N, 3, H, W) and a normalised second image (N, 1, H, W)."""

    attention_maps: tuple[str, ...] = ()

    def heads(self, rgb: Tensor, x: Tensor) -> Heads:
        raise NotImplementedError

    def classifiers(self) -> list[nn.Module]:
        """The layers whose parameters have a row for each class."""
        raise NotImplementedError

    def simplify(self) -> None:
        """Take, in place, a faster form that gives the same logits and is not for training."""

    def forward(self, rgb: Tensor, x: Tensor) -> Tensor:
        """Return logits (N, classes, H, W)."""
        return upsample(self.heads(rgb, x).logits, rgb.shape[-2:])


def upsample(features: Tensor, size: Sequence[int]) -> Tensor:
    return F.interpolate(features, size=tuple(size), mode="bilinear", align_corners=False)


def conv_block(
    inputs: int, outputs: int, kernel: int, stride: int = 1, activation: nn.Module | None = None
) -> nn.Sequential:
    """Convolution without bias, BN, and ReLU unless another activation is given."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        activation or nn.ReLU(inplace=True),
    )


def global_mean(features: Tensor) -> Tensor:
    return features.mean((2, 3), keepdim=True)
