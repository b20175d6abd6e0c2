"""What can be set in ViTFuse. The recipes lay over it what suits each kind of second image."""

from typing import Annotated, Literal

from pydantic import Field

from rgbx.models.settings import BackboneSettings, Width

XBranch = Literal["contrast", "geometry", "none"]
Fusion = Literal["lcfm", "sum"]


class ViTFuseSettings(BackboneSettings):
    backbone: str = "vit_small_patch14_reg4_dinov2.lvd142m"
    """A plain ViT in timm."""
    depths: list[Annotated[float, Field(gt=0, le=1)]] = Field([0.75, 1], min_length=1)
    """After which shares of its blocks the features are taken."""
    stride: int | None = Field(None, ge=4, le=64)
    """Pixels of the working image along one token. Null: the ViT's patch, so no enlarging."""
    blend: float = Field(0.5, ge=0, le=1)
    """The second image's share in the picture of a second pass through the ViT. 0: no such pass."""
    x_branch: XBranch = "contrast"
    """What the light branch sees of the second image. `geometry` is for depth."""
    fusion: Fusion = "lcfm"
    """How RGB's features meet those of the light branch and the blend."""
    width: Width = 192
    """Channels of the fusion and the decoder."""

    def problem_with(self, x_kind: str) -> str | None:
        if self.x_branch != "geometry" or x_kind == "depth":
            return None
        return (
            f"x_branch: geometry is for depth, and this data has {x_kind}. Set it to contrast, "
            "and do not start from a model that was trained with geometry."
        )
