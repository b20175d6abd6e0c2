"""Working-size arrays to normalised tensors. Training and predicting share this code."""

import numpy as np
import torch
from torch import Tensor, nn

from rgbx.frames.preprocessing import InputSpec


class Normalise(nn.Module):
    rgb_mean: Tensor
    rgb_std: Tensor
    x_mean: Tensor
    x_std: Tensor

    def __init__(self, inputs: InputSpec) -> None:
        super().__init__()
        for name in ("rgb_mean", "rgb_std", "x_mean", "x_std"):
            self.register_buffer(name, torch.tensor(getattr(inputs, name)), persistent=False)

    def forward(self, rgb: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        """(N, H, W, C) pixels and readings to channels-last (N, C, H, W) float32.

        A missing reading becomes zero, which is the training mean.
        """
        rgb = (rgb - self.rgb_mean) / self.rgb_std
        x = (x - self.x_mean) / self.x_std
        x = torch.where(x == x, x, 0)  # not isnan, which OpenVINO gets wrong in an export
        return rgb.permute(0, 3, 1, 2), x.permute(0, 3, 1, 2)


def to_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    # Decoded images are read-only, which torch cannot express.
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device)
