"""Random zoom, crop and flip of a whole batch, in one resampling on its device."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rgbx.data.batches import Batch
from rgbx.frames.labels import IGNORE
from rgbx.frames.preprocessing import Size
from rgbx.frames.tensors import Normalise
from rgbx.training.settings import TrainSettings

DRAWS_PER_FRAME = 4
SPOT_MARGIN = 0.15
"""The share of a crop that lies beyond its spot on every side, if the frame allows."""


def placements(
    draws: np.ndarray, spots: np.ndarray, sizes: Sequence[Size], crop: Size, settings: TrainSettings
) -> np.ndarray:
    """Turn uniform draws (N, 4) into (N, 4): the x step, y step, x origin and y origin.

    Output pixel i, counted from the edge, is read at origin + (i + 0.5) * step in the frame.
    A crop holds its frame's spot (N, 2), unless that is NaN.
    """
    least, greatest = settings.zoom
    zoom = least + (greatest - least) * draws[:, :1]
    if settings.log_zoom:
        zoom = least * (greatest / least) ** draws[:, :1]
    frame, window = np.array(sizes)[:, ::-1], np.array(crop[::-1])
    slack = frame * zoom - window
    within = SPOT_MARGIN + (1 - 2 * SPOT_MARGIN) * draws[:, 1:3]
    aimed = (spots * frame * zoom - window * within).clip(slack.clip(max=0), slack.clip(min=0))
    # Whole pixels, so that a frame that is not zoomed is not blurred either.
    origin = np.round(np.where(np.isnan(spots), slack * draws[:, 1:3], aimed)) / zoom
    step = np.repeat(1 / zoom, 2, axis=1)
    mirrored = (draws[:, 3] < 0.5) & settings.flip
    origin[mirrored, 0] += window[0] * step[mirrored, 0]
    step[mirrored, 0] *= -1
    return np.hstack([step, origin]).astype(np.float32)


def augment(
    batch: Batch, placement: Tensor, crop: Size, normalise: Normalise
) -> tuple[Tensor, Tensor, Tensor]:
    """Return network inputs, and int64 labels with IGNORE wherever the crop leaves the frame."""
    grid = sampling_grid(placement, batch.label.shape[1:], crop)
    rgb, x = normalise(batch.rgb, batch.x)
    present = ~batch.x[:, None, :, :, 0].isnan()
    moved = F.grid_sample(torch.cat([rgb, x, present], 1), grid, align_corners=False)
    rgb, x, present = moved[:, :3], moved[:, 3:-1], moved[:, -1:]
    x = torch.where(present >= 0.5, x / present, 0)
    channels_last = torch.channels_last
    return (
        rgb.contiguous(memory_format=channels_last),
        x.contiguous(memory_format=channels_last),
        move_labels(batch.label, grid),
    )


def move_labels(label: Tensor, grid: Tensor) -> Tensor:
    # Shifted so that the zeros with which grid_sample pads come back as IGNORE.
    shifted = label[:, None].float() - IGNORE
    return (F.grid_sample(shifted, grid, "nearest", align_corners=False)[:, 0] + IGNORE).long()


def sampling_grid(placement: Tensor, canvas: Sequence[int], crop: Size) -> Tensor:
    def axis(index: int, length: int, extent: int) -> Tensor:
        centres = torch.arange(length, device=placement.device) + 0.5
        return (placement[:, index + 2, None] + centres * placement[:, index, None]) * (
            2 / extent
        ) - 1

    columns, rows = axis(0, crop[1], canvas[1]), axis(1, crop[0], canvas[0])
    return torch.stack(torch.broadcast_tensors(columns[:, None], rows[:, :, None]), -1)
