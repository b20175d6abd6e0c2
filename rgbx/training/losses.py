"""Cross entropy with class weights and OHEM. It gives one value for each image."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rgbx.frames.labels import IGNORE
from rgbx.models.network import Heads, ModelLoss
from rgbx.models.settings import LossSettings
from rgbx.training.cross_entropy import pixel_cross_entropy


def class_weights(class_pixels: Sequence[int]) -> Tensor:
    pixels = torch.tensor(class_pixels, dtype=torch.float64)
    return (1 / torch.log(1.02 + pixels / pixels.sum())).float()


def loss_weights(settings: LossSettings, class_pixels: Sequence[int]) -> Tensor:
    return class_weights(class_pixels) ** (settings.class_weights * settings.class_weight_power)


def hard_pixels(losses: Tensor, valid: Tensor, threshold: float, least_share: float) -> Tensor:
    """OHEM's choice among (N, P) pixels, whose `losses` are -log p of the true class."""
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


class Criterion(nn.Module):
    """A model's loss for each image (N,), with the cross entropy that the settings describe."""

    weights: Tensor

    def __init__(
        self, settings: LossSettings, class_pixels: Sequence[int], model_loss: ModelLoss
    ) -> None:
        super().__init__()
        self.settings, self.model_loss = settings, model_loss
        self.register_buffer("weights", loss_weights(settings, class_pixels))

    def forward(self, heads: Heads, label: Tensor) -> Tensor:
        """`label` is (N, H, W) int64."""
        label = self.model_loss.targets(heads, label)
        return self.model_loss(
            heads, label, lambda logits: cross_entropy(logits, label, self.weights, self.settings)
        )
