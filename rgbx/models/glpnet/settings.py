"""What can be set in GLPNet. The defaults are the paper's."""

from typing import Annotated, Literal

from pydantic import Field

from rgbx.models.settings import BackboneSettings, LossSettings, Width

ContextSource = Literal["both", "rgb", "sum", "none"]


class GLPNetSettings(BackboneSettings):
    backbone: str = "resnet101.tv_in1k"
    width: Width = 256
    """Channels of the decoder."""
    contexts: int = Field(15, ge=1, le=1024)
    """K, the number of G-CFM pooling masks for each modality."""
    output_stride: Literal[16, 32] = 16
    multi_grid: list[Annotated[int, Field(ge=1)]] | None = Field([2, 4, 8], min_length=1)
    """Dilation of each block of stage 4; the last serves further ones. Null: the backbone's."""
    lcfm_stages: list[Annotated[int, Field(ge=1, le=4)]] = [4]
    """The stages after which L-CFM takes the place of addition."""
    gcfm: ContextSource = "both"
    """What G-CFM pools its contexts from: `rgb` is the paper's var1, and `sum` its var2."""
    decoder: bool = True


class GLPNetLossSettings(LossSettings):
    auxiliary_weight: float = Field(0.2, ge=0)
    """The weight of each auxiliary loss."""
