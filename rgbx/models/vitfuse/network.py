"""ViTFuse: a frozen ViT, a light branch, GLPNet's L-CFM and a decoder."""

from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from rgbx.frames.labels import LabelScheme
from rgbx.models.backbone_weights import Pretrained
from rgbx.models.frozen import FrozenEncoderNetwork
from rgbx.models.glpnet.fusion import LocalContextFusion
from rgbx.models.network import Heads, ModelLoss, conv_block
from rgbx.models.vitfuse.branch import LightBranch
from rgbx.models.vitfuse.decoder import Decoder
from rgbx.models.vitfuse.encoder import Encoder
from rgbx.models.vitfuse.gates import open_gates
from rgbx.models.vitfuse.settings import Fusion, XBranch

CHANNEL_DROPOUT = 0.1


class CoarseLoss(ModelLoss):
    """Cross entropy at the logits' size. At the images', it would cost more than the decoder."""

    def targets(self, heads: Heads, label: Tensor) -> Tensor:
        size = heads.logits.shape[2:]
        return F.interpolate(label[:, None].float(), size, mode="nearest-exact")[:, 0].long()


class ViTFuse(FrozenEncoderNetwork):
    """Takes RGB as its ViT was trained on it, and the second image as `x_scaling` says."""

    def __init__(
        self,
        num_classes: int,
        pretrained: Pretrained = True,
        x_channels: int = 1,
        *,
        backbone: str = "vit_small_patch14_reg4_dinov2.lvd142m",
        depths: Sequence[float] = [0.75, 1],
        stride: int | None = None,
        blend: float = 0.5,
        x_branch: XBranch = "contrast",
        fusion: Fusion = "lcfm",
        width: int = 192,
    ) -> None:
        super().__init__()
        self.encoder: Encoder = Encoder(backbone, pretrained, depths, stride, blend)
        self.x_branch = x_branch
        self.x_scaling = "log" if x_branch == "geometry" else "frame"
        channels = self.encoder.vit.channels
        self.project = nn.ModuleList(conv_block(channels, width, 1) for _ in range(1 + bool(blend)))
        self.branch = LightBranch(x_channels, width, x_branch == "geometry")
        self.lcfm = LocalContextFusion(width) if fusion == "lcfm" else None
        self.decoder = Decoder(width, num_classes)

    def decode(self, *maps: Tensor) -> Heads:
        rgb, x, *passes = maps
        gates = open_gates(rgb, x, len(passes) > 1, self.training)
        details = self.branch(rgb * gates.rgb, x * (0 if self.x_branch == "none" else gates.x))
        first, second = self._projected(0, passes[0], gates.rgb), details.coarse
        if len(passes) > 1:
            second = second + self._projected(1, passes[1], gates.blend)
        fused = self.lcfm(first, second) if self.lcfm else first + second
        return Heads(self.decoder(fused, details))

    def _projected(self, number: int, features: Tensor, gate: Tensor) -> Tensor:
        projected = self.project[number](F.dropout2d(features, CHANNEL_DROPOUT, self.training))
        return projected * gate.to(projected.dtype)

    def classifiers(self) -> list[nn.Module]:
        return [self.decoder.classifier]

    def loss(self, settings: Any, labels: LabelScheme, measurements: dict[str, Any]) -> ModelLoss:
        return CoarseLoss()

    def rgb_statistics(self) -> dict[str, list[float]]:
        return self.encoder.vit.rgb_statistics
