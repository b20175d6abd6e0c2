import torch
from torch import nn

from rgbx.models.network import FusionNetwork, Heads, conv_block


class PlainNet(FusionNetwork):
    def __init__(self, num_classes, pretrained, x_channels, *, width):
        super().__init__()
        self.features = nn.Sequential(conv_block(3 + x_channels, width, 3, 2), nn.Dropout2d(0.1))
        self.classifier = nn.Conv2d(width, num_classes, 1)

    def heads(self, rgb, x):
        return Heads(self.classifier(self.features(torch.cat([rgb, x], 1))))

    def classifiers(self):
        return [self.classifier]
