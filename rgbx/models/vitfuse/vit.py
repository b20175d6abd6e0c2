"""A plain ViT from timm, frozen, as a map of features for an image of any size."""

import math
from collections.abc import Sequence
from typing import Any

import timm
import torch
import torch.nn.functional as F
from timm.layers import PatchEmbed
from timm.models import VisionTransformer
from torch import Tensor, nn

from rgbx.models.backbone import BackboneError, check_name, rgb_statistics
from rgbx.models.backbone_weights import Pretrained, load_backbone_weights, weights_file


class FrozenViT(nn.Module):
    """Gives the normalised tokens after each of `depths`, which are shares of its blocks.

    The tokens are embedded here, since timm's resizing of the positions cannot be exported.
    """

    def __init__(self, name: str, pretrained: Pretrained, depths: Sequence[float]) -> None:
        super().__init__()
        model = _plain_vit(name)
        if pretrained is not False:
            load_backbone_weights(model, name, weights_file(name, pretrained), 3)
        self.taps = sorted({math.ceil(round(depth * len(model.blocks), 6)) for depth in depths})
        self.channels: int = len(self.taps) * model.embed_dim
        self.patch: int = model.patch_embed.patch_size[0]
        self.rgb_statistics = rgb_statistics(model)
        self.embed, self.first_norm = model.patch_embed.proj, model.norm_pre
        self.blocks = nn.ModuleList(model.blocks[: self.taps[-1]])
        # A ViT that pools before its last normalisation has none for single tokens.
        pooled_first = isinstance(model.norm, nn.Identity)
        self.norm = nn.LayerNorm(model.embed_dim) if pooled_first else model.norm

        own = (token for token in (model.cls_token, model.reg_token) if token is not None)
        prefix = torch.cat([model.pos_embed[:, :0], *own], 1)
        embedded = 0 if model.no_embed_class else model.num_prefix_tokens
        self.prefix = nn.Parameter(prefix + model.pos_embed[:, :embedded] if embedded else prefix)
        positions = model.pos_embed[:, embedded:].unflatten(1, model.patch_embed.grid_size)
        self.positions = nn.Parameter(positions.permute(0, 3, 1, 2).contiguous())
        self.requires_grad_(False)

    def forward(self, picture: Tensor) -> Tensor:
        """Normalised (N, 3, patch * h, patch * w) to (N, channels, h, w)."""
        patches = self.embed(picture)
        frames, _, height, width = patches.shape
        patches = patches + F.interpolate(self.positions, (height, width), mode="bicubic")
        tokens = torch.cat(
            [self.prefix.expand(frames, -1, -1), patches.flatten(2).transpose(1, 2)], 1
        )
        tokens, tapped = self.first_norm(tokens), []
        for number, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if number in self.taps:
                tapped.append(self.norm(tokens[:, self.prefix.shape[1] :]))
        features = torch.cat(tapped, 2).reshape(frames, height, width, self.channels)
        return features.permute(0, 3, 1, 2)


def _plain_vit(name: str) -> Any:
    check_name(name)
    model: Any = timm.create_model(name, num_classes=0)
    if (
        type(model) is not VisionTransformer
        or type(model.patch_embed) is not PatchEmbed
        or not isinstance(model.patch_embed.norm, nn.Identity)
        or model.pos_embed is None
    ):
        raise BackboneError(name, "it is not a plain ViT, such as the default DINOv2.")
    return model
