"""Random changes to what a batch's crops show: colour, contrast and dead sensors."""

from itertools import permutations

import numpy as np
import torch
from torch import Tensor, nn

from rgbx.frames.preprocessing import InputSpec
from rgbx.frames.tensors import Normalise
from rgbx.training.settings import TrainSettings

PHOTOMETRIC_DRAWS = 10
FARTHEST_DEAD_READING = 4
"""In deviations. A reading such as 0 K would drown the batch's other frames in BN."""


class PhotometricAugmentation(nn.Module):
    channel_orders: Tensor
    dead_x: Tensor

    def __init__(self, settings: TrainSettings, inputs: InputSpec) -> None:
        super().__init__()
        self._settings = settings
        self.normalise = Normalise(inputs)
        self.register_buffer(
            "channel_orders", torch.eye(3)[torch.tensor(list(permutations(range(3))))]
        )
        zeros = np.zeros((1, 1, 1, inputs.sensor.channels), inputs.sensor.dtype)
        _, dead = self.normalise(
            torch.zeros(1, 1, 1, 3), torch.tensor(inputs.sensor.readings(zeros))
        )
        self.register_buffer("dead_x", dead.clamp(-FARTHEST_DEAD_READING, FARTHEST_DEAD_READING))

    def forward(self, rgb: Tensor, x: Tensor, draws: Tensor) -> tuple[Tensor, Tensor]:
        """Takes and gives the network's inputs. `draws` is (N, PHOTOMETRIC_DRAWS), uniform."""
        settings = self._settings
        dropping = draws[:, :1, None, None]
        if settings.jitter:
            rgb, x = self._jitter_rgb(rgb, draws[:, 1:8]), self._jitter_x(x, draws[:, 8:])
        if settings.sensor_drop:
            black = (-self.normalise.rgb_mean / self.normalise.rgb_std)[:, None, None]
            rgb = torch.where(dropping < settings.sensor_drop, black, rgb)
            x = torch.where(dropping >= 1 - settings.sensor_drop, self.dead_x, x)
        rgb, x = (image.contiguous(memory_format=torch.channels_last) for image in (rgb, x))
        return rgb, x

    def _jitter_rgb(self, rgb: Tensor, draws: Tensor) -> Tensor:
        """Saturation, brightness, tint and the channels' order are one matrix for each frame."""
        strength, mean, std = self._settings.jitter, self.normalise.rgb_mean, self.normalise.rgb_std
        swing = strength * (2 * draws[:, None, :5] - 1)
        saturation, gain = 1 + swing[..., :1] / 2, swing[..., 1:2].exp() * (1 + swing[..., 2:] / 8)
        orders = len(self.channel_orders)
        order = (draws[:, 5] * orders).long().clamp(max=orders - 1) * (draws[:, 6] < 0.4 * strength)
        mixing = (1 - saturation) / 3 + saturation * self.channel_orders[order]
        pixels = torch.addcmul(mean, rgb.permute(0, 2, 3, 1), std)
        mixed = (pixels.flatten(1, 2) @ (mixing * gain)).clamp_(0, 255).view_as(pixels)
        return mixed.sub_(mean).div_(std).permute(0, 3, 1, 2)

    def _jitter_x(self, x: Tensor, draws: Tensor) -> Tensor:
        contrast, level = (self._settings.jitter * (2 * draws[..., None, None] - 1)).split(1, 1)
        # Missing readings are exactly zero, and stay missing.
        return x * (0.3 * contrast).exp() + 0.6 * level * (x != 0)
