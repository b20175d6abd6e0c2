"""A network's attention maps, class by class: their means and variances."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from rgbx.frames.labels import IGNORE, LabelScheme
from rgbx.models.network import upsample


def attention_moments(attention: Sequence[Tensor], label: Tensor, classes: int) -> np.ndarray:
    """(maps, 3, classes) float64: the count, sum and sum of squares of W. `label` is (N, H, W)."""
    moments = []
    for coarse in attention:
        share = upsample(coarse.float(), label.shape[1:]).flatten().double()
        sums = [label.flatten().bincount(share**power, IGNORE + 1) for power in range(3)]
        moments.append(torch.stack(sums)[:, :classes].cpu().numpy())
    return np.array(moments).reshape(-1, 3, classes)


def within_class_variance(variances: list[float | None], labels: LabelScheme) -> float | None:
    """The mean over the classes but the background."""
    named = zip(labels.classes, variances, strict=True)
    counted = [v for name, v in named if v is not None and name != labels.background]
    return sum(counted) / len(counted) if counted else None
