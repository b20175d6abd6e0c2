"""LRFNet's fusion module: eqs. 1 to 4."""

import torch
from torch import Tensor, nn

from rgbx.models.network import FusionModule, conv_block, global_mean

ENHANCED_CHANNELS = 16
HIDDEN_CHANNELS = 8
LEAK = 0.2


class Concatenation(nn.Module):
    def forward(self, rgb: Tensor, x: Tensor) -> Tensor:
        return torch.cat([rgb, x], 1)


class FeatureEnhancement(nn.Module):
    """FEM, eqs. 1 and 2."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.reduce = conv_block(2 * width, ENHANCED_CHANNELS, 3, activation=nn.LeakyReLU(LEAK))
        self.mlp = nn.Sequential(
            nn.Conv2d(ENHANCED_CHANNELS, HIDDEN_CHANNELS, 1, bias=False),
            nn.LeakyReLU(LEAK),
            nn.Conv2d(HIDDEN_CHANNELS, ENHANCED_CHANNELS, 1, bias=False),
        )

    def forward(self, rgb: Tensor, x: Tensor) -> Tensor:
        coarse = self.reduce(torch.cat([rgb, x], 1))
        # Not amax: compiled in half precision, its gradient finds no equal value and divides by 0.
        peak = coarse.flatten(2).max(2).values[..., None, None]
        return torch.sigmoid(self.mlp(peak) + self.mlp(global_mean(coarse))) * coarse


class LabelGuidedFusion(FusionModule):
    """LFM, eqs. 3 and 4. Returns the fused features and W, the share of RGB in them."""

    def __init__(self, width: int, fem: bool = True) -> None:
        super().__init__()
        self.enhance = FeatureEnhancement(width) if fem else Concatenation()
        self.attend = nn.Sequential(
            nn.Conv2d(ENHANCED_CHANNELS if fem else 2 * width, HIDDEN_CHANNELS, 1, bias=False),
            nn.Conv2d(HIDDEN_CHANNELS, 1, 1, bias=False),
        )

    def forward(self, rgb: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        share = torch.sigmoid(self.attend(self.enhance(rgb, x)))
        return x + share * (rgb - x), share
