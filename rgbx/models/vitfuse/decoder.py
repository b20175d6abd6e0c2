"""From fused features at the grid of tokens to logits at four times that grid."""

import torch
from torch import Tensor, nn

from rgbx.models.network import conv_block
from rgbx.models.vitfuse.branch import FINE, MIDDLE, Details
from rgbx.models.vitfuse.mixing import MixingBlock
from rgbx.models.vitfuse.upsampling import GuidedUpsampling


class Decoder(nn.Module):
    def __init__(self, width: int, num_classes: int) -> None:
        super().__init__()
        half = width // 2
        self.mix = nn.Sequential(MixingBlock(width), MixingBlock(width), conv_block(width, half, 1))
        self.to_middle = GuidedUpsampling(MIDDLE, half, 2)
        self.refine = conv_block(half + MIDDLE, half, 1)
        self.classifier = nn.Conv2d(half, num_classes, 1)
        self.guide = conv_block(FINE, FINE, 3)
        self.to_fine = GuidedUpsampling(FINE, half, 2)

    def forward(self, fused: Tensor, details: Details) -> Tensor:
        mixed = self.mix(fused)
        enlarged = self.to_middle(mixed, mixed, details.middle)
        refined = self.refine(torch.cat([enlarged, details.middle], 1))
        return self.to_fine(self.classifier(refined), refined, self.guide(details.fine))
