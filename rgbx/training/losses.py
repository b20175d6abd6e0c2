"""The losses of both papers. Each gives one value for each image, as LRFNet's eq. 7 has it."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rgbx.frames.labels import IGNORE
from rgbx.models.network import Heads, upsample
from rgbx.training.cross_entropy import pixel_cross_entropy
from rgbx.training.settings import LossSettings

MeanWeights = Sequence[Sequence[float | None]]
"""Eq. 5 for each attention map and class; None for a class that has no target."""


def class_weights(class_pixels: Sequence[int]) -> Tensor:
    pixels = torch.tensor(class_pixels, dtype=torch.float64)
    return (1 / torch.log(1.02 + pixels / pixels.sum())).float()


def loss_weights(settings: LossSettings, class_pixels: Sequence[int]) -> Tensor:
    return class_weights(class_pixels) ** (settings.class_weights * settings.class_weight_power)


def hard_pixels(losses: Tensor, valid: Tensor, threshold: float, least_share: float) -> Tensor:
    """OHEM's choice among (N, P) pixels, whose `losses` is -log p of the true class."""
    losses = losses.masked_fill(~valid, -1)
    hardest = losses.topk(min(int(losses.shape[1] * least_share) + 2, losses.shape[1])).values
    least = (valid.sum(1, keepdim=True) * least_share).ceil().long().clamp(1, hardest.shape[1])
    improbable = torch.exp(-losses) < threshold
    return valid & (improbable | (losses >= hardest.gather(1, least - 1)))


def cross_entropy(logits: Tensor, label: Tensor, weights: Tensor, settings: LossSettings) -> Tensor:
    """The weighted mean over each image's chosen pixels: (N,). Zero if there are none."""
    valid = (label != IGNORE).flatten(1)
    target = label.masked_fill(label == IGNORE, 0)
    losses = pixel_cross_entropy(logits.float(), target).flatten(1)
    chosen = valid
    if settings.ohem:
        chosen = hard_pixels(
            losses.detach(), valid, settings.ohem_threshold, settings.ohem_least_share
        )
    pixel_weights = weights[target.flatten(1)] * chosen
    return (losses * pixel_weights).sum(1) / pixel_weights.sum(1).clamp(min=1e-12)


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


class Criterion(nn.Module):
    """LRFNet's eq. 7, or GLPNet's main and auxiliary losses, for each image: (N,)."""

    weights: Tensor
    means: Tensor | None

    def __init__(
        self,
        settings: LossSettings,
        class_pixels: Sequence[int],
        mean_weights: MeanWeights | None = None,
        background: int | None = None,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.register_buffer("weights", loss_weights(settings, class_pixels))
        means = None
        if mean_weights is not None:
            means = torch.tensor(
                [[torch.nan if m is None else m for m in row] for row in mean_weights]
            )
            if background is not None:
                means[:, background] = torch.nan
        self.register_buffer("means", means)

    def forward(self, heads: Heads, label: Tensor) -> Tensor:
        """`label` is (N, H, W) int64."""
        loss = cross_entropy(heads.logits, label, self.weights, self.settings)
        for logits in heads.auxiliary_logits:
            auxiliary = cross_entropy(logits, label, self.weights, self.settings)
            loss = loss + self.settings.auxiliary_weight * auxiliary
        if self.means is not None:
            for attention, means in zip(heads.attention, self.means, strict=True):
                loss = loss + self.settings.eta * guidance(attention, label, means)
        return loss
