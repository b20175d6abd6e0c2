"""The parts of BiSeNet (Yu et al., ECCV 2018) on which LRFNet is built."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rgbx.models.backbone import Backbone
from rgbx.models.network import conv_block, global_mean


def spatial_path(width: int, inner: int, in_channels: int) -> nn.Sequential:
    """An image to `width` channels of detail at 1/8."""
    return nn.Sequential(
        conv_block(in_channels, inner, 7, stride=2),
        conv_block(inner, inner, 3, stride=2),
        conv_block(inner, inner, 3, stride=2),
        conv_block(inner, width, 1),
    )


class ChannelGate(nn.Module):
    """Scales each channel by sigmoid(BN(1x1(global mean))). In training it needs two frames."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = conv_block(channels, channels, 1, activation=nn.Sigmoid())

    def forward(self, features: Tensor) -> Tensor:
        return features * self.gate(global_mean(features))


class ContextPath(nn.Module):
    """An image to `width` channels of context at 1/8."""

    def __init__(self, backbone: Backbone, width: int) -> None:
        super().__init__()
        channels_16, channels_32 = backbone.channels[2:]
        self.backbone = backbone
        self.refine_16 = nn.Sequential(conv_block(channels_16, width, 3), ChannelGate(width))
        self.refine_32 = nn.Sequential(conv_block(channels_32, width, 3), ChannelGate(width))
        self.scene = conv_block(channels_32, width, 1)
        self.smooth_16 = conv_block(width, width, 3)
        self.smooth_8 = conv_block(width, width, 3)

    def forward(self, image: Tensor) -> Tensor:
        _, at_8, at_16, at_32 = self.backbone(image)
        context = self.refine_32(at_32) + self.scene(global_mean(at_32))
        context = self.smooth_16(F.interpolate(context, at_16.shape[-2:])) + self.refine_16(at_16)
        return self.smooth_8(F.interpolate(context, at_8.shape[-2:]))


class FeatureFusion(nn.Module):
    """FFM: joins detail and context into `channels` channels."""

    def __init__(self, in_channels: int, channels: int) -> None:
        super().__init__()
        self.mix = conv_block(in_channels, channels, 1)
        self.gate = ChannelGate(channels)

    def forward(self, detail: Tensor, context: Tensor) -> Tensor:
        mixed = self.mix(torch.cat([detail, context], 1))
        return mixed + self.gate(mixed)
