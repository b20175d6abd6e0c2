"""Working-size arrays to normalised tensors. Training and predicting share this code."""

import numpy as np
import torch
from torch import Tensor, nn

from rgbx.frames.preprocessing import InputSpec

LOG_DEPTH_OFFSET = 8
"""The logarithm of about 3 m in mm. No whole number of mm gives zero, which means missing."""
LEAST_CONTRAST = 1e-5
"""As a share of the readings. Less is the rounding of a constant frame."""


class Normalise(nn.Module):
    rgb_mean: Tensor
    rgb_std: Tensor
    x_mean: Tensor
    x_std: Tensor

    def __init__(self, inputs: InputSpec) -> None:
        super().__init__()
        self.x_scaling = inputs.x_scaling
        for name in ("rgb_mean", "rgb_std", "x_mean", "x_std"):
            self.register_buffer(name, torch.tensor(getattr(inputs, name)), persistent=False)

    def forward(self, rgb: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        """(N, H, W, C) pixels and readings to channels-last (N, C, H, W) float32.

        A missing reading becomes zero.
        """
        rgb = (rgb - self.rgb_mean) / self.rgb_std
        present = x == x  # not isnan, which OpenVINO gets wrong in an export
        if self.x_scaling == "split":
            x = torch.where(present, (x - self.x_mean) / self.x_std, 0)
        elif self.x_scaling == "frame":
            x = _standardise_frames(x, present)
        else:
            x = torch.where(present, x, 0)
            x = torch.where(x > 0, x.clamp(min=1e-6).log() - LOG_DEPTH_OFFSET, 0)
        return rgb.permute(0, 3, 1, 2), x.permute(0, 3, 1, 2)


def _standardise_frames(x: Tensor, present: Tensor) -> Tensor:
    """So that a sensor's gain and offset do not matter. A constant frame counts as missing."""

    def mean(values: Tensor) -> Tensor:
        return values.sum((1, 2), keepdim=True) / count

    count = present.float().sum((1, 2), keepdim=True).clamp(min=1)
    # Sums of readings far from zero, such as kelvins, would round the contrast away.
    peak = torch.where(present, x, -1e30).amax((1, 2), keepdim=True)
    x = torch.where(present, x - peak, 0)
    x = torch.where(present, x - mean(x), 0)
    deviation = mean(x * x).sqrt()
    return torch.where(deviation > LEAST_CONTRAST * peak.abs(), x / deviation.clamp(min=1e-30), 0)


def to_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    # Decoded images are read-only, which torch cannot express.
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device)
