"""-log p of each pixel's true class, from coarse logits that are resized bilinearly."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from rgbx.models.network import upsample

VALUES_AT_ONCE = 2**18
"""As many full-size logits as stay in the cache."""


def pixel_cross_entropy(logits: Tensor, target: Tensor) -> Tensor:
    """(N, classes, h, w) float32 and (N, H, W) class indices to (N, H, W)."""
    if logits.shape[2:] == target.shape[1:]:
        return _picked(logits, target)
    if logits.is_cuda or torch.compiler.is_compiling():  # compilation fuses this
        return _picked(upsample(logits, target.shape[1:]), target)
    wide = logits.transpose(1, 2).contiguous() @ _shares(logits.shape[3], target.shape[2])
    return _InBands.apply(wide, target)


def _picked(logits: Tensor, target: Tensor) -> Tensor:
    # With classes last it needs no copy of channels-last logits, as F.cross_entropy would.
    return -F.log_softmax(logits.permute(0, 2, 3, 1), -1).gather(-1, target[..., None])[..., 0]


class _InBands(torch.autograd.Function):
    """Takes (N, h, classes, W). Full-size logits exist for a few rows at a time, in both passes."""

    @staticmethod
    def forward(context: Any, wide: Tensor, target: Tensor) -> Tensor:
        context.save_for_backward(wide, target)
        picked = wide.new_empty(target.shape)
        for fine, _, _, logits in _bands(wide, target):
            picked[fine] = logits.log_softmax(1).gather(1, target[fine][:, None])[:, 0]
        return -picked

    @staticmethod
    def backward(context: Any, outer: Tensor) -> tuple[Tensor, None]:
        wide, target = context.saved_tensors
        gradient = torch.zeros_like(wide)
        for fine, coarse, shares, logits in _bands(wide, target):
            scale = outer[fine][:, None]
            inner = logits.softmax(1).mul_(scale).scatter_add_(1, target[fine][:, None], -scale)
            gradient[coarse].flatten(1).addmm_(shares, inner.flatten(1))
        return gradient, None


_Rows = tuple[int, slice]


def _bands(wide: Tensor, target: Tensor) -> Iterator[tuple[_Rows, _Rows, Tensor, Tensor]]:
    """A band's own rows, the coarse rows and shares that make it, and its (rows, classes, W)."""
    frames, coarse_height, classes, width = wide.shape
    shares, step = (
        _shares(coarse_height, target.shape[1]),
        max(1, VALUES_AT_ONCE // (classes * width)),
    )
    for start in range(0, target.shape[1], step):
        fine = slice(start, start + step)
        used = shares[:, fine].any(1).nonzero()
        coarse = slice(int(used[0]), int(used[-1]) + 1)
        own = shares[coarse, fine].contiguous()
        for frame in range(frames):
            logits = own.T @ wide[frame, coarse].flatten(1)
            yield (frame, fine), (frame, coarse), own, logits.view(-1, classes, width)


@lru_cache(32)
def _shares(coarse: int, fine: int) -> Tensor:
    """(coarse, fine): linear interpolation as a matrix."""
    return F.interpolate(torch.eye(coarse)[None], fine, mode="linear")[0]
