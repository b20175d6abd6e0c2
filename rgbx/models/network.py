"""What the training loop and the predictor expect of every network."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch.nn.functional as F
from torch import Tensor, nn

from rgbx.frames.labels import LabelScheme
from rgbx.frames.preprocessing import InputSpec, XScaling
from rgbx.models.backbone import Backbone


class Heads(NamedTuple):
    """A network's outputs, each at the resolution at which it is computed."""

    logits: Tensor
    auxiliary_logits: tuple[Tensor, ...] = ()
    attention: tuple[Tensor, ...] = ()
    """RGB's share in fused features, (N, 1, h, w) in 0..1, in the order of `attention_maps`."""


CrossEntropy = Callable[[Tensor], Tensor]
"""From logits of any resolution to each image's cross entropy (N,), as the settings define it."""


class ModelLoss(nn.Module):
    """A model's loss for each image (N,), given int64 labels (N, H, W). Here, cross entropy."""

    def targets(self, heads: Heads, label: Tensor) -> Tensor:
        """The labels as `forward` and its cross entropy are to get them."""
        return label

    def forward(self, heads: Heads, label: Tensor, cross_entropy: CrossEntropy) -> Tensor:
        return cross_entropy(heads.logits)


class FusionModule(nn.Module):
    """Joins the two streams. It learns at `train.fusion_rate_factor` of the rate."""


class FusionNetwork(nn.Module):
    """Takes normalised RGB (N, 3, H, W) and a normalised second image (N, 1, H, W).

    A subclass is built as `(num_classes, pretrained, x_channels, **settings)`, and defines `heads`
    and `classifiers`.
    """

    attention_maps: tuple[str, ...] = ()
    x_scaling: XScaling = "split"

    def heads(self, rgb: Tensor, x: Tensor) -> Heads:
        raise NotImplementedError

    def classifiers(self) -> list[nn.Module]:
        """The layers whose parameters have a row for each class."""
        raise NotImplementedError

    def loss(self, settings: Any, labels: LabelScheme, measurements: dict[str, Any]) -> ModelLoss:
        """`measurements` holds the result of each earlier `Measurement` step, by its name."""
        return ModelLoss()

    def rgb_statistics(self) -> dict[str, list[float]]:
        """`rgb_mean` and `rgb_std` in 0..255, if they are not to be the training split's."""
        backbones = (module for module in self.modules() if isinstance(module, Backbone))
        return next((backbone.rgb_statistics for backbone in backbones), {})

    def input_spec(self, of_data: InputSpec) -> InputSpec:
        return of_data.model_copy(update={"x_scaling": self.x_scaling, **self.rgb_statistics()})

    def pooling_masks(self, rgb: Tensor, x: Tensor) -> list[Tensor]:
        """For the report: the masks (N, K, h, w) through which contexts are pooled, RGB's first."""
        return []

    def simplify(self) -> None:
        """Take, in place, a faster form that gives the same logits and is not for training."""

    def forward(self, rgb: Tensor, x: Tensor) -> Tensor:
        """Return logits (N, classes, H, W)."""
        return upsample(self.heads(rgb, x).logits, rgb.shape[-2:])


def upsample(features: Tensor, size: Sequence[int]) -> Tensor:
    return F.interpolate(features, size=tuple(size), mode="bilinear", align_corners=False)


def conv_block(
    inputs: int, outputs: int, kernel: int, stride: int = 1, activation: nn.Module | None = None
) -> nn.Sequential:
    """Convolution without bias, BN, and ReLU unless another activation is given."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        activation or nn.ReLU(inplace=True),
    )


def global_mean(features: Tensor) -> Tensor:
    return features.mean((2, 3), keepdim=True)
