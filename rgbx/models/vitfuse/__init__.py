"""ViTFuse: the two papers' fusion modules on the features of a frozen ViT, such as DINOv2."""

from rgbx.models.model import Model
from rgbx.models.vitfuse.settings import ViTFuseSettings

MODEL = Model(
    network="rgbx.models.vitfuse.network:ViTFuse",
    settings=ViTFuseSettings,
    frozen_encoder=True,
    default_for=("thermal", "depth", "hha"),
)
