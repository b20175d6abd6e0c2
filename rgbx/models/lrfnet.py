"""LRFNet: Lin, Lin and Guo, Label-guided Real-time Fusion Network, 2023."""

from typing import Any

import torch
from torch import Tensor, nn

from rgbx.models.backbone import Backbone, Pretrained
from rgbx.models.base import FusionNetwork, Heads, conv_block, global_mean
from rgbx.models.bisenet import ContextPath, FeatureFusion, spatial_path
from rgbx.models.settings import LRFNetSettings

ENHANCED_CHANNELS = 16
HIDDEN_CHANNELS = 8
LEAK = 0.2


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


class LabelGuidedFusion(nn.Module):
    """LFM, eqs. 3 and 4. Returns the fused features and W, the share of RGB in them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.enhance = FeatureEnhancement(width)
        self.attend = nn.Sequential(
            nn.Conv2d(ENHANCED_CHANNELS, HIDDEN_CHANNELS, 1, bias=False),
            nn.Conv2d(HIDDEN_CHANNELS, 1, 1, bias=False),
        )

    def forward(self, rgb: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        share = torch.sigmoid(self.attend(self.enhance(rgb, x)))
        return x + share * (rgb - x), share


class LRFNet(FusionNetwork):
    """Two BiSeNets whose paths are fused by LFMs. `settings` are those of `LRFNetSettings`."""

    def __init__(
        self, num_classes: int, pretrained: Pretrained = True, x_channels: int = 1, **settings: Any
    ) -> None:
        super().__init__()
        if x_channels not in (1, 3):
            raise ValueError(f"x_channels must be 1 or 3, not {x_channels}")
        chosen = LRFNetSettings(**settings)
        width = chosen.width
        self.rgb_spatial = spatial_path(width)
        self.x_spatial = spatial_path(width)
        self.rgb_context = ContextPath(Backbone(chosen.backbone, pretrained), width)
        self.x_context = ContextPath(Backbone(chosen.backbone, pretrained), width)
        self.spatial_fusion = LabelGuidedFusion(width)
        self.context_fusion = LabelGuidedFusion(width)
        self.path_fusion = FeatureFusion(2 * width)
        self.head = nn.Sequential(
            conv_block(2 * width, 2 * width, 3), nn.Conv2d(2 * width, num_classes, 1)
        )

    def heads(self, rgb: Tensor, x: Tensor) -> Heads:
        x = x.expand(-1, 3, -1, -1)
        detail, spatial_share = self.spatial_fusion(self.rgb_spatial(rgb), self.x_spatial(x))
        context, context_share = self.context_fusion(self.rgb_context(rgb), self.x_context(x))
        logits = self.head(self.path_fusion(detail, context))
        return Heads(logits, attention=(spatial_share, context_share))
