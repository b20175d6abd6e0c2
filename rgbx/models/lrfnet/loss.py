"""LRFNet's loss: eqs. 6 and 7."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rgbx.frames.labels import IGNORE
from rgbx.models.network import CrossEntropy, Heads, ModelLoss, upsample

MeanWeights = Sequence[Sequence[float | None]]
"""Eq. 5 for each attention map and class; None for a class that has no target."""


def guidance(attention: Tensor, label: Tensor, means: Tensor) -> Tensor:
    """Eq. 6 for one map (N, 1, h, w): (N,). `means` is (classes,), NaN where there is no target.

    It averages over the classes that are present in the image and have a target.
    """
    share = upsample(attention.float(), label.shape[-2:]).flatten(1)
    label = label.flatten(1)
    classes = torch.arange(len(means), device=label.device)
    pixels = (label[:, None] == classes[:, None]).sum(2) * ~means.isnan()
    present = pixels > 0
    class_weight = present / (pixels * present.sum(1, keepdim=True)).clamp(min=1)
    target = label.masked_fill(label == IGNORE, 0)
    pixel_weight = class_weight.gather(1, target) * (label != IGNORE)
    return (pixel_weight * (share - means.nan_to_num()[target]).square()).sum(1)


class GuidedLoss(ModelLoss):
    """Eq. 7: cross entropy, plus `eta` times eq. 6 for each map. The background has no target."""

    means: Tensor

    def __init__(self, eta: float, mean_weights: MeanWeights, background: int | None) -> None:
        super().__init__()
        self.eta = eta
        means = torch.tensor([[torch.nan if m is None else m for m in row] for row in mean_weights])
        if background is not None:
            means[:, background] = torch.nan
        self.register_buffer("means", means)

    def forward(self, heads: Heads, label: Tensor, cross_entropy: CrossEntropy) -> Tensor:
        loss = cross_entropy(heads.logits)
        for attention, means in zip(heads.attention, self.means, strict=True):
            loss = loss + self.eta * guidance(attention, label, means)
        return loss
