"""Enlarging a coarse map along the images' edges, as a joint bilateral filter that learns."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

KEY_CHANNELS = 16
FALLOFF = 2.5
"""At first a cell's weight falls with its squared distance by this, which is nearly bilinear."""


class GuidedUpsampling(nn.Module):
    """Each fine pixel attends to the 3x3 coarse cells around it, by how alike they look."""

    def __init__(self, fine_channels: int, coarse_channels: int, factor: int) -> None:
        super().__init__()
        self.factor = factor
        self.query = nn.Conv2d(fine_channels, KEY_CHANNELS, 1)
        self.fine_key = nn.Conv2d(fine_channels, KEY_CHANNELS, 1, bias=False)
        self.coarse_key = nn.Conv2d(coarse_channels, KEY_CHANNELS, 1, bias=False)
        within_cell = (torch.arange(factor) + 0.5) / factor - 0.5
        along = (within_cell[:, None] - torch.arange(-1, 2)) ** 2
        distances = along[:, None, :, None] + along[None, :, None, :]
        self.nearness = nn.Parameter(-FALLOFF * distances.reshape(factor**2, 9))

    def forward(self, values: Tensor, coarse: Tensor, fine: Tensor) -> Tensor:
        """`values` and `coarse` are (N, C, h, w). `fine` and the result are `factor` times that."""
        frames, channels, height, width = values.shape
        factor = self.factor
        queries = (
            self.query(fine).permute(0, 2, 3, 1).reshape(-1, factor, width, factor * KEY_CHANNELS)
        )
        queries = queries.transpose(1, 2).reshape(-1, factor**2, KEY_CHANNELS)
        keys = self.coarse_key(coarse) + self.fine_key(F.avg_pool2d(fine, factor))
        likeness = queries @ _neighbours(keys, KEY_CHANNELS).transpose(1, 2) / KEY_CHANNELS**0.5
        mixed = (likeness + self.nearness).softmax(-1) @ _neighbours(values, channels)
        rows = mixed.reshape(-1, width, factor, factor * channels).transpose(1, 2)
        return rows.reshape(frames, height * factor, width * factor, channels).permute(0, 3, 1, 2)


def _neighbours(cells: Tensor, channels: int) -> Tensor:
    """(N, C, h, w) to (N * h * w, 9, C). Beyond the border, the border repeats."""
    padded = F.pad(cells, (1, 1, 1, 1), "replicate").permute(0, 2, 3, 1)
    shifts = slice(None, -2), slice(1, -1), slice(2, None)
    shifted = [padded[:, rows, columns] for rows in shifts for columns in shifts]
    return torch.cat(shifted, 3).reshape(-1, 9, channels)
