"""GLPNet's two fusion modules: L-CFM (its section 2.2) and G-CFM (2.3)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rgbx.models.network import FusionModule


def warp(features: Tensor, offsets: Tensor) -> Tensor:
    """Sample (N, C, H, W) bilinearly at each position plus its offset; zero outside.

    `offsets` is (N, 2, H, W): x then y, in pixels of the feature map.
    """
    height, width = features.shape[-2:]
    # Half precision cannot address a fraction of a pixel.
    offsets = offsets.float()
    columns = torch.arange(width, device=features.device) + offsets[:, 0]
    rows = torch.arange(height, device=features.device)[:, None] + offsets[:, 1]
    grid = torch.stack([(2 * columns + 1) / width - 1, (2 * rows + 1) / height - 1], -1)
    return F.grid_sample(features.float(), grid, align_corners=False).to(features.dtype)


class LocalContextFusion(FusionModule):
    """L-CFM: aligns both modalities, then adds them. It starts out as plain addition."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.offsets = nn.Conv2d(2 * channels, 4, 3, padding=1, bias=False)
        nn.init.zeros_(self.offsets.weight)

    def simplify(self) -> None:
        """Four outputs leave a vector unit mostly idle, so compute all 36 taps and add them up."""
        kernel = self.offsets.weight
        taps = nn.Conv2d(kernel.shape[1], 36, 1, bias=False)
        gather = nn.Conv2d(36, 4, 3, padding=1, bias=False)
        taps.weight.data = kernel.permute(0, 2, 3, 1).reshape(taps.weight.shape)
        gather.weight.data = torch.eye(36).reshape(36, 4, 3, 3).transpose(0, 1).contiguous()
        self.offsets = nn.Sequential(taps, gather)  # type: ignore[assignment]

    def forward(self, rgb: Tensor, x: Tensor) -> Tensor:
        rgb_offsets, x_offsets = self.offsets(torch.cat([rgb, x], 1)).chunk(2, 1)
        return warp(rgb, rgb_offsets) + warp(x, x_offsets)


class ContextPooling(nn.Module):
    """Pools (N, C, H, W) into K context vectors (N, K, C), each through a learned mask."""

    def __init__(self, channels: int, contexts: int) -> None:
        super().__init__()
        self.masks = nn.Conv2d(channels, contexts, 1, bias=False)

    def weights(self, features: Tensor) -> Tensor:
        """The masks (N, K, H * W). Each sums to 1."""
        return self.masks(features).flatten(2).float().softmax(-1)

    def forward(self, features: Tensor) -> Tensor:
        return self.weights(features).to(features.dtype) @ features.flatten(2).transpose(1, 2)


class GlobalContextFusion(FusionModule):
    """G-CFM: every RGB position attends to the 2K contexts of both modalities.

    With the `source` rgb (var1) or sum (var2), that one map attends to K contexts of its own.
    """

    def __init__(self, channels: int, contexts: int, source: str = "both") -> None:
        super().__init__()
        self.source = source
        self.rgb_pooling = ContextPooling(channels, contexts)
        if source == "both":
            self.x_pooling = ContextPooling(channels, contexts)
        self.query = nn.Conv2d(channels, channels // 4, 1)
        self.key = nn.Linear(channels, channels // 4, bias=False)
        self.value = nn.Linear(channels, channels)

    def masks(self, rgb: Tensor, x: Tensor) -> list[Tensor]:
        """The pooling masks (N, K, H, W) of each map that is pooled."""
        found = [self.rgb_pooling.weights(rgb + x if self.source == "sum" else rgb)]
        if self.source == "both":
            found.append(self.x_pooling.weights(x))
        return [masks.unflatten(2, rgb.shape[2:]) for masks in found]

    def forward(self, rgb: Tensor, x: Tensor) -> Tensor:
        if self.source == "sum":
            rgb = rgb + x
        contexts = self.rgb_pooling(rgb)
        if self.source == "both":
            contexts = torch.cat([contexts, self.x_pooling(x)], 1)
        keys = self.key(contexts)
        # The logits are unscaled, so half precision would overflow or round them coarsely.
        with torch.autocast("cuda" if rgb.is_cuda else "cpu", enabled=False):
            # (Wf + b)k as f(kW) + bk, since there are far fewer keys than positions.
            weight, bias = self.query.weight.flatten(1).float(), self.query.bias.float()  # type: ignore[union-attr]
            probes, offsets = keys.float() @ weight, keys.float() @ bias[:, None]
            logits = probes @ rgb.float().flatten(2) + offsets
            attention = logits.transpose(1, 2).softmax(-1)
        attended = attention.to(rgb.dtype) @ self.value(contexts)
        return rgb + attended.transpose(1, 2).reshape(rgb.shape)
