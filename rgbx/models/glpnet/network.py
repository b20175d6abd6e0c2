"""GLPNet's network, and its ablations."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor, nn

from rgbx.frames.labels import LabelScheme
from rgbx.models.backbone import Backbone, residual_blocks, set_dilation
from rgbx.models.backbone_weights import Pretrained
from rgbx.models.glpnet.fusion import GlobalContextFusion, LocalContextFusion
from rgbx.models.glpnet.loss import AuxiliaryLoss
from rgbx.models.glpnet.settings import ContextSource, GLPNetLossSettings, GLPNetSettings
from rgbx.models.network import FusionNetwork, Heads, ModelLoss, conv_block, upsample


class Decoder(nn.Module):
    """FPN-like: merges the fused features with those of stage 2, then stage 1.

    Without skip channels it is the classifier alone.
    """

    def __init__(self, skip_channels: Sequence[int], width: int, num_classes: int) -> None:
        super().__init__()
        self.reduce = nn.ModuleList(conv_block(channels, width, 1) for channels in skip_channels)
        self.merge = nn.ModuleList(conv_block(width, width, 3) for _ in skip_channels)
        self.auxiliary = nn.ModuleList(nn.Conv2d(width, num_classes, 1) for _ in skip_channels)
        self.classifier = nn.Conv2d(width, num_classes, 1)

    def forward(self, features: Tensor, skips: Sequence[Tensor]) -> Heads:
        auxiliary_logits = []
        for level, skip in enumerate(skips[: len(self.merge)]):
            if self.training:
                auxiliary_logits.append(self.auxiliary[level](features))
            features = upsample(features, skip.shape[-2:]) + self.reduce[level](skip)
            features = self.merge[level](features)
        return Heads(self.classifier(features), tuple(auxiliary_logits))


PAPER = GLPNetSettings()


class GLPNet(FusionNetwork):
    """Two backbones fused by L-CFM and G-CFM. `GLPNetSettings` explains the keywords."""

    def __init__(
        self,
        num_classes: int,
        pretrained: Pretrained = True,
        x_channels: int = 1,
        *,
        backbone: str = PAPER.backbone,
        width: int = PAPER.width,
        contexts: int = PAPER.contexts,
        output_stride: Literal[16, 32] = PAPER.output_stride,
        multi_grid: list[int] | None = PAPER.multi_grid,
        lcfm_stages: list[int] = PAPER.lcfm_stages,
        gcfm: ContextSource = PAPER.gcfm,
        decoder: bool = PAPER.decoder,
    ) -> None:
        super().__init__()
        # Raises for a value that is out of range.
        GLPNetSettings(
            backbone=backbone,
            width=width,
            contexts=contexts,
            output_stride=output_stride,
            multi_grid=multi_grid,
            lcfm_stages=lcfm_stages,
            gcfm=gcfm,
            decoder=decoder,
        )
        self.rgb_stream = Backbone(backbone, pretrained, 3, output_stride)
        self.x_stream = Backbone(backbone, pretrained, x_channels, output_stride)
        if multi_grid:
            for stream in (self.rgb_stream, self.x_stream):
                _dilate(stream.stages[3], multi_grid)
        channels = self.rgb_stream.channels
        stage_1, stage_2, _, deepest = channels
        self.early_alignment = nn.ModuleDict(
            {str(s): LocalContextFusion(channels[s - 1]) for s in (1, 2, 3) if s in lcfm_stages}
        )
        self.local_fusion = LocalContextFusion(deepest) if 4 in lcfm_stages else None
        self.global_fusion = None
        if gcfm != "none":
            self.global_fusion = GlobalContextFusion(deepest, contexts, gcfm)
        if gcfm == "rgb" and not self.local_fusion:  # nothing reads this stage
            self.x_stream.stages[3] = nn.Identity()
        branches = 2 if self.local_fusion and self.global_fusion else 1
        self.mix = conv_block(branches * deepest, width, 3)
        skip_channels = [stage_2, stage_1] if decoder else []
        self.decoder = Decoder(skip_channels, width, num_classes)

    def classifiers(self) -> list[nn.Module]:
        return [self.decoder.classifier, *self.decoder.auxiliary]

    def loss(
        self, settings: GLPNetLossSettings, labels: LabelScheme, measurements: dict[str, Any]
    ) -> ModelLoss:
        return AuxiliaryLoss(settings.auxiliary_weight)

    def pooling_masks(self, rgb: Tensor, x: Tensor) -> list[Tensor]:
        if self.global_fusion is None:
            return []
        rgb, x, _ = self._encode(rgb, x)
        return self.global_fusion.masks(rgb, x)

    def simplify(self) -> None:
        for fusion in (*self.early_alignment.values(), self.local_fusion):
            if isinstance(fusion, LocalContextFusion):
                fusion.simplify()

    def _encode(self, rgb: Tensor, x: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Both streams after stage 4, and the fused features after stages 1 to 3."""
        skips = []
        for index, stage in enumerate("123"):
            x = self.x_stream.stages[index](x)
            rgb = self.rgb_stream.stages[index](rgb)
            rgb = self.early_alignment[stage](rgb, x) if stage in self.early_alignment else rgb + x
            skips.append(rgb)
        return self.rgb_stream.stages[3](rgb), self.x_stream.stages[3](x), skips

    def heads(self, rgb: Tensor, x: Tensor) -> Heads:
        rgb, x, skips = self._encode(rgb, x)
        branches = [
            fuse(rgb, x) for fuse in (self.local_fusion, self.global_fusion) if fuse is not None
        ]
        fused = torch.cat(branches, 1) if branches else rgb + x
        return self.decoder(self.mix(fused), [skips[1], skips[0]])


def _dilate(stage: nn.Module, multi_grid: Sequence[int]) -> None:
    for index, block in enumerate(residual_blocks(stage)):
        dilation = multi_grid[min(index, len(multi_grid) - 1)]
        for layer in block.modules():
            if isinstance(layer, nn.Conv2d):
                set_dilation(layer, dilation)
