"""Which inputs count in a frame. A dead sensor is shut out, as it is at random in training."""

from typing import NamedTuple

import torch
from torch import Tensor

FLAT = 0.01
"""In deviations, which is under one grey level."""
DROP = 0.25
"""The share of samples without each pass, or with one pass, of those without the second image."""


class Gates(NamedTuple):
    """Each is (N, 1, 1, 1), and 0 or 1."""

    rgb: Tensor
    x: Tensor
    blend: Tensor


def open_gates(rgb: Tensor, x: Tensor, blended: bool, training: bool) -> Gates:
    contrast = rgb.amax((2, 3), keepdim=True) - rgb.amin((2, 3), keepdim=True)
    has_rgb = (contrast.amax(1, keepdim=True) > FLAT).to(rgb.dtype)
    has_x = (x != 0).to(x.dtype).amax((1, 2, 3), keepdim=True)
    if not training:
        return Gates(has_rgb, has_x, has_x)
    draw = torch.rand_like(has_x)
    kept = has_x * (draw < 1 - DROP)
    if not blended:  # the light branch alone learns too little to stand in for RGB
        return Gates(has_rgb, kept, kept)
    return Gates(has_rgb * (draw >= DROP), has_x * (draw < 1 - DROP / 2), kept)
