"""What a depth image says of surfaces: their normals, and their height above the floor.

As in HHA (Gupta et al., ECCV 2014), gravity is the direction that most surfaces lie along or
across. Coordinates are the camera's, in metres: right, down and ahead.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from rgbx.frames.tensors import LOG_DEPTH_OFFSET

CHANNELS = 8
FOCAL_LENGTH = 0.81
"""A Kinect's, in image widths. Another lens tilts the normals the same way in all frames."""
USUAL_UP = (0, -0.97, -0.24)
TOLERANCES = (0.5, 0.5, 0.35, 0.35, 0.25, 0.25, 0.2, 0.2)
"""In radians, round by round: how far from level or upright a surface still counts as such."""
COARSE = 4
"""Gravity and the floor are found on every so many rows and columns."""


def surface_maps(x: Tensor) -> Tensor:
    """Log depth (N, 1, 2h, 2w) as `Normalise` gives it, to (N, CHANNELS, h, w), zero where missing.

    The maps are log depth, the normal's three parts, the height above the camera and above the
    floor, how far the surface faces up, and nearness to the floor. Each varies by about 1.
    """
    present = (x != 0).float()
    log_depth, present = _pooled(x.float(), present, 2, 2)
    rays = _rays(log_depth)
    normals = _normals(_pooled(log_depth, present, 3, 1)[0], present, rays)
    up = _up(normals[..., ::COARSE, ::COARSE].flatten(2))[..., None]
    metres = (log_depth + LOG_DEPTH_OFFSET).exp() / 1000
    height = metres * (rays[0] * up[:, :1] + rays[1] * up[:, 1:2] + up[:, 2:])
    smooth, known = _pooled(height * present, present, COARSE, COARSE)
    floor = (smooth + 1e3 * (1 - known)).amin((2, 3), keepdim=True)
    above_floor = (height - floor).clamp(0, 3)
    maps = [
        2 * log_depth,
        2 * normals,
        1.4 * (height + 0.5).clamp(-2, 3),
        1.4 * (above_floor - 1),
        2 * (normals * up).sum(1, keepdim=True),
        3 * (-6 * above_floor).exp(),
    ]
    return (torch.cat(maps, 1) * present).to(x.dtype)


def _pooled(values: Tensor, present: Tensor, window: int, stride: int) -> tuple[Tensor, Tensor]:
    """Each window's mean over its present values, and whether it has any."""
    padding = (window - stride) // 2
    total, share = (F.avg_pool2d(one, window, stride, padding) for one in (values, present))
    return total / share.clamp(min=1e-3), (share > 0).float()


def _rays(image: Tensor) -> tuple[Tensor, Tensor]:
    """Right and down for one metre ahead: (1, 1, 1, w) and (1, 1, h, 1)."""
    columns = torch.ones_like(image[:1, :, :1]).cumsum(3)
    rows = torch.ones_like(image[:1, :, :, :1]).cumsum(2)
    focal = FOCAL_LENGTH * columns[..., -1:]
    return (columns - columns.mean()) / focal, (rows - rows.mean()) / focal


def _normals(log_depth: Tensor, present: Tensor, rays: tuple[Tensor, Tensor]) -> Tensor:
    """Unit vectors that face the camera. Zero at the border and beside a hole."""
    both = F.pad(torch.cat([log_depth, present], 1), (1, 1, 1, 1))
    left, right = both[..., 1:-1, :-2], both[..., 1:-1, 2:]
    above, below = both[..., :-2, 1:-1], both[..., 2:, 1:-1]
    span = rays[0][..., 2:3] - rays[0][..., :1]
    across, down = (
        (after - before)[:, :1] / span for before, after in ((left, right), (above, below))
    )
    normals = torch.cat([across, down, -1 - rays[0] * across - rays[1] * down], 1)
    return _unit(normals) * (left * right * above * below)[:, 1:]


def _up(normals: Tensor) -> Tensor:
    """(N, 3, P) to (N, 3, 1). It is drawn to level surfaces' normals, and away from walls'."""
    ones = torch.ones_like(normals[:, :1, :1])
    up = torch.cat([part * ones for part in USUAL_UP], 1)
    for tolerance in TOLERANCES:
        cosine = (normals * up).sum(1, keepdim=True)
        level, upright = ((-part / tolerance**2).exp() for part in (1 - cosine**2, cosine**2))
        weight = level - upright
        pull = (normals * weight * cosine).sum(2, keepdim=True)
        up = _unit(up + 1.5 * pull / (weight.abs().sum(2, keepdim=True) + 1))
    return up


def _unit(vectors: Tensor) -> Tensor:
    return vectors / (vectors * vectors).sum(1, keepdim=True).sqrt()
