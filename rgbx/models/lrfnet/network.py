"""LRFNet's network, and its ablations."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rgbx.frames.labels import LabelScheme
from rgbx.models.backbone import Backbone
from rgbx.models.backbone_weights import Pretrained
from rgbx.models.lrfnet.bisenet import ContextPath, FeatureFusion, spatial_path
from rgbx.models.lrfnet.fusion import LabelGuidedFusion
from rgbx.models.lrfnet.loss import GuidedLoss
from rgbx.models.lrfnet.settings import ATTENTION_MAPS, Fusion, LRFNetLossSettings, LRFNetSettings
from rgbx.models.network import FusionNetwork, Heads, ModelLoss, conv_block, upsample

PAPER = LRFNetSettings()


class LRFNet(FusionNetwork):
    """Two BiSeNets whose paths are fused by LFMs. `LRFNetSettings` explains the keywords."""

    def __init__(
        self,
        num_classes: int,
        pretrained: Pretrained = True,
        x_channels: int = 1,
        *,
        backbone: str = PAPER.backbone,
        width: int = PAPER.width,
        fusion: Fusion = PAPER.fusion,
        fem: bool = PAPER.fem,
        slim: bool = PAPER.slim,
    ) -> None:
        super().__init__()
        if x_channels not in (1, 3):
            raise ValueError(f"x_channels must be 1 or 3, not {x_channels}")
        # Raises for a value that is out of range.
        LRFNetSettings(backbone=backbone, width=width, fusion=fusion, fem=fem, slim=slim)
        self.fusion, self.attention_maps = fusion, ATTENTION_MAPS.get(fusion, ())
        self._x_channels, self._stem_channels = x_channels, 3
        self._rgb_scale = self._x_scale = 1.0
        inner = width // 2
        if slim:
            width, inner = 3 * width // 4, width // 4
            self._stem_channels, self._rgb_scale, self._x_scale = x_channels, 0.75, 0.5
        two_streams = fusion not in ("stacked_input", "rgb_only")
        channels = 3 + x_channels if fusion == "stacked_input" else 3
        self.rgb_spatial = spatial_path(width, inner, channels)
        if two_streams:
            self.x_spatial = spatial_path(width, inner, self._stem_channels)
        self.rgb_context = ContextPath(Backbone(backbone, pretrained, channels), width)
        if two_streams:
            x_backbone = Backbone(backbone, pretrained, self._stem_channels, shallow=slim)
            self.x_context = ContextPath(x_backbone, width)
        if fusion == "lfm":
            self.spatial_fusion = LabelGuidedFusion(width, fem)
            self.context_fusion = LabelGuidedFusion(width, fem)
        self.path_fusion = FeatureFusion((4 if fusion == "concatenation" else 2) * width, 2 * width)
        if fusion == "lfm_after_ffm":
            self.x_path_fusion = FeatureFusion(2 * width, 2 * width)
            self.late_fusion = LabelGuidedFusion(2 * width, fem)
        self.head = nn.Sequential(
            conv_block(2 * width, 2 * width, 3), nn.Conv2d(2 * width, num_classes, 1)
        )

    def heads(self, rgb: Tensor, x: Tensor) -> Heads:
        features, attention = self._fuse(rgb, x)
        return Heads(self.head(features), attention=attention)

    def classifiers(self) -> list[nn.Module]:
        return [self.head[-1]]

    def loss(
        self, settings: LRFNetLossSettings, labels: LabelScheme, measurements: dict[str, Any]
    ) -> ModelLoss:
        if "mean_weights" not in measurements:
            return ModelLoss()
        means = [measurements["mean_weights"][name] for name in self.attention_maps]
        background = labels.classes.index(labels.background) if labels.background else None
        return GuidedLoss(settings.eta, means, background)

    def simplify(self) -> None:
        # A kernel on three copies of one channel is its sum on that channel. Other backbones
        # than ResNets may have several first convolutions, or standardise their kernels.
        if self._x_channels == 1 and hasattr(self, "x_spatial") and self.x_context.backbone.resnet:
            for path in (self.x_spatial, self.x_context):
                stem = next(layer for layer in path.modules() if isinstance(layer, nn.Conv2d))
                stem.weight = nn.Parameter(stem.weight.sum(1, keepdim=True), requires_grad=False)
                self._stem_channels = stem.in_channels = 1

    def _fuse(self, rgb: Tensor, x: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        if self.fusion == "stacked_input":
            rgb = torch.cat([rgb, x], 1)
        detail, context = _paths(self.rgb_spatial, self.rgb_context, rgb, self._rgb_scale)
        if self.fusion in ("stacked_input", "rgb_only"):
            return self.path_fusion(detail, context), ()
        x = x.expand(-1, self._stem_channels, -1, -1)
        x_detail, x_context = _paths(self.x_spatial, self.x_context, x, self._x_scale)
        if self.fusion == "lfm":
            detail, spatial_share = self.spatial_fusion(detail, x_detail)
            context, context_share = self.context_fusion(context, x_context)
            return self.path_fusion(detail, context), (spatial_share, context_share)
        if self.fusion == "lfm_after_ffm":
            features, share = self.late_fusion(
                self.path_fusion(detail, context), self.x_path_fusion(x_detail, x_context)
            )
            return features, (share,)
        if self.fusion == "addition":
            return self.path_fusion(detail + x_detail, context + x_context), ()
        joined = torch.cat([detail, x_detail], 1), torch.cat([context, x_context], 1)
        return self.path_fusion(*joined), ()


def _paths(
    spatial: nn.Module, context: nn.Module, image: Tensor, scale: float
) -> tuple[Tensor, Tensor]:
    """Detail and context at 1/8. The context path, which needs no detail, works at `scale`."""
    detail = spatial(image)
    if scale == 1:
        return detail, context(image)
    small = F.interpolate(image, scale_factor=scale, mode="bilinear")
    return detail, upsample(context(small), detail.shape[-2:])
