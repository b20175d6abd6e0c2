"""From fused features at the grid of tokens to logits at four times that grid."""

import torch
from torch import Tensor, nn

from rgbx.models.network import conv_block, upsample
from rgbx.models.vitfuse.branch import FINE, MIDDLE, Details
from rgbx.models.vitfuse.upsampling import GuidedUpsampling


class MixingBlock(nn.Module):
    """A wide depthwise convolution and a small MLP, after ConvNeXt."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(width, width, 7, padding=3, groups=width, bias=False),
            nn.BatchNorm2d(width),
            nn.Conv2d(width, 2 * width, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(2 * width, width, 1),
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features)


class Decoder(nn.Module):
    def __init__(self, width: int, num_classes: int) -> None:
        super().__init__()
        half = width // 2
        self.mix = nn.Sequential(MixingBlock(width), MixingBlock(width), conv_block(width, half, 1))
        self.refine = conv_block(half + MIDDLE, half, 1)
        self.classifier = nn.Conv2d(half, num_classes, 1)
        self.guide = conv_block(FINE, FINE, 3)
        self.enlarge = GuidedUpsampling(FINE, half, 2)

    def forward(self, fused: Tensor, details: Details) -> Tensor:
        mixed = upsample(self.mix(fused), details.middle.shape[2:])
        refined = self.refine(torch.cat([mixed.to(details.middle.dtype), details.middle], 1))
        return self.enlarge(self.classifier(refined), refined, self.guide(details.fine))
