"""GLPNet: Chen et al., Global-Local Propagation Network for RGB-D Semantic Segmentation, 2021."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from rgbx.models.backbone import Backbone, Pretrained
from rgbx.models.glpnet.fusion import GlobalContextFusion, LocalContextFusion
from rgbx.models.glpnet.settings import GLPNetSettings
from rgbx.models.network import FusionNetwork, Heads, conv_block, upsample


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


class GLPNet(FusionNetwork):
    """Two ResNets fused by L-CFM and G-CFM. `settings` are those of `GLPNetSettings`."""

    def __init__(
        self, num_classes: int, pretrained: Pretrained = True, x_channels: int = 1, **settings: Any
    ) -> None:
        super().__init__()
        chosen = GLPNetSettings(**settings)
        self.rgb_stream = Backbone(chosen.backbone, pretrained, 3, chosen.output_stride)
        self.x_stream = Backbone(chosen.backbone, pretrained, x_channels, chosen.output_stride)
        if chosen.multi_grid:
            for stream in (self.rgb_stream, self.x_stream):
                _dilate(stream.stages[3], chosen.multi_grid)
        channels = self.rgb_stream.channels
        stage_1, stage_2, _, deepest = channels
        self.early_alignment = nn.ModuleDict(
            {
                str(s): LocalContextFusion(channels[s - 1])
                for s in (1, 2, 3)
                if s in chosen.lcfm_stages
            }
        )
        self.local_fusion = LocalContextFusion(deepest) if 4 in chosen.lcfm_stages else None
        self.global_fusion = None
        if chosen.gcfm != "none":
            self.global_fusion = GlobalContextFusion(deepest, chosen.contexts, chosen.gcfm)
        if chosen.gcfm == "rgb" and not self.local_fusion:  # nothing reads this stage
            self.x_stream.stages[3] = nn.Identity()
        branches = 2 if self.local_fusion and self.global_fusion else 1
        self.mix = conv_block(branches * deepest, chosen.width, 3)
        skip_channels = [stage_2, stage_1] if chosen.decoder else []
        self.decoder = Decoder(skip_channels, chosen.width, num_classes)

    def classifiers(self) -> list[nn.Module]:
        return [self.decoder.classifier, *self.decoder.auxiliary]

    def simplify(self) -> None:
        for fusion in (*self.early_alignment.values(), self.local_fusion):
            if isinstance(fusion, LocalContextFusion):
                fusion.simplify()

    def heads(self, rgb: Tensor, x: Tensor) -> Heads:
        skips = []
        for index, stage in enumerate("123"):
            x = self.x_stream.stages[index](x)
            rgb = self.rgb_stream.stages[index](rgb)
            rgb = self.early_alignment[stage](rgb, x) if stage in self.early_alignment else rgb + x
            skips.append(rgb)
        rgb, x = self.rgb_stream.stages[3](rgb), self.x_stream.stages[3](x)
        branches = [
            fuse(rgb, x) for fuse in (self.local_fusion, self.global_fusion) if fuse is not None
        ]
        fused = torch.cat(branches, 1) if branches else rgb + x
        return self.decoder(self.mix(fused), [skips[1], skips[0]])


def _dilate(stage: nn.Module, multi_grid: Sequence[int]) -> None:
    for index, block in enumerate(stage.children()):
        dilation = multi_grid[min(index, len(multi_grid) - 1)]
        for layer in block.modules():
            if isinstance(layer, nn.Conv2d) and layer.kernel_size == (3, 3):
                layer.dilation = layer.padding = (dilation, dilation)
