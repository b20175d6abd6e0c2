"""The light branch: a few small convolutions on both images, for edges and the second sensor."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from rgbx.models.network import conv_block
from rgbx.models.vitfuse import geometry
from rgbx.models.vitfuse.mixing import MixingBlock

FINE, MIDDLE, COARSE = 32, 32, 64


class Details(NamedTuple):
    fine: Tensor
    """FINE channels, at four times the grid of tokens."""
    middle: Tensor
    """MIDDLE channels, at twice that grid."""
    coarse: Tensor
    """As wide as the fusion, at that grid."""


class LightBranch(nn.Module):
    def __init__(self, x_channels: int, width: int, with_geometry: bool) -> None:
        super().__init__()
        self.fine = conv_block(3 + x_channels, FINE, 3, 2)
        self.surfaces = conv_block(geometry.CHANNELS, FINE, 1) if with_geometry else None
        self.middle = conv_block(FINE, MIDDLE, 3, 2)
        self.coarse = nn.Sequential(
            conv_block(MIDDLE, COARSE, 3, 2),
            MixingBlock(COARSE),
            MixingBlock(COARSE),
            conv_block(COARSE, width, 1),
        )

    def forward(self, rgb: Tensor, x: Tensor) -> Details:
        """Takes the encoder's small images."""
        fine = self.fine(torch.cat([rgb, x], 1))
        if self.surfaces:
            fine = fine + self.surfaces(geometry.surface_maps(x))
        middle = self.middle(fine)
        return Details(fine, middle, self.coarse(middle))
