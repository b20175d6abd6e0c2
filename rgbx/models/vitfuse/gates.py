"""Which inputs count in a frame. A dead sensor is shut out, as it is at random in training."""

from typing import NamedTuple

import torch
from torch import Tensor

FLAT = 0.01
"""In deviations, which is under one grey level."""
DROP_X = 0.125
DROP_RGB = 0.05
DROP_EITHER_PASS = 0.25
"""With a blend. Otherwise the decoder learns the two passes' training frames by heart."""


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
    return Gates(
        has_rgb * (draw >= (DROP_EITHER_PASS if blended else DROP_RGB)),
        has_x * (draw < 1 - DROP_X),
        has_x * (draw < 1 - DROP_EITHER_PASS),
    )
