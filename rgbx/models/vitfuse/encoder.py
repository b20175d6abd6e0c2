"""The frozen part of ViTFuse: the ViT's passes, and the two images at a size that suits them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from rgbx.models.backbone_weights import Pretrained
from rgbx.models.frozen import FrozenEncoder
from rgbx.models.network import upsample
from rgbx.models.vitfuse.vit import FrozenViT

DETAIL = 8
"""Pixels of the small images along one token."""
GREY, CONTRAST = 0.45, 0.15
"""In the second image's picture, of 0..1: the level of its mean, and of one deviation."""


class Encoder(FrozenEncoder):
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        backbone: str,
        pretrained: Pretrained,
        depths: Sequence[float],
        stride: int | None,
        blend: float,
    ) -> None:
        super().__init__()
        self.vit, self.blend = FrozenViT(backbone, pretrained, depths), blend
        self.stride = stride = stride or self.vit.patch
        taps = self.vit.taps
        self.settings = {"backbone": backbone, "taps": taps, "stride": stride, "blend": blend}
        for name in ("mean", "std"):
            values = torch.tensor(self.vit.rgb_statistics[f"rgb_{name}"]) / 255
            self.register_buffer(name, values[:, None, None], persistent=False)

    def forward(self, rgb: Tensor, x: Tensor) -> tuple[Tensor, ...]:
        """Small RGB, the small second image, RGB's features, and those of the blend if any."""
        grid = [(side + self.stride // 2) // self.stride for side in rgb.shape[2:]]
        # At least two tokens: OpenVINO 2026.5 gets a single one wrong. An export cannot trace max.
        grid = [tokens + 1 // tokens for tokens in grid]
        small, large = ([side * factor for side in grid] for factor in (DETAIL, self.vit.patch))
        pictures = [rgb]
        if self.blend:
            grey = (GREY + CONTRAST * x.mean(1, keepdim=True)).clamp(0, 1)
            pictures.append(rgb + self.blend * ((grey - self.mean) / self.std - rgb))
        features = (self.vit(upsample(picture, large)) for picture in pictures)
        return upsample(rgb, small), _resize_readings(x, small), *features


def _resize_readings(x: Tensor, size: Sequence[int]) -> Tensor:
    """Missing readings are zero, stay zero, and pull no neighbour towards it."""
    present = upsample((x != 0).to(x.dtype), size)
    return torch.where(present >= 0.5, upsample(x, size) / present.clamp(min=0.5), 0)
