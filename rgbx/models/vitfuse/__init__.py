"""ViTFuse: a second sensor fused into the features of a frozen ViT, such as DINOv2."""

from rgbx.models.model import Model
from rgbx.models.vitfuse.settings import ViTFuseSettings

MODEL = Model(
    network="rgbx.models.vitfuse.network:ViTFuse",
    settings=ViTFuseSettings,
    frozen_encoder=True,
    default_for=("thermal", "depth", "hha"),
)
