"""What can be set in each network. The defaults are the papers' networks."""

from typing import Annotated, Literal

from pydantic import Field

from rgbx.schema import Schema

Width = Annotated[int, Field(ge=8, le=2048)]


class NetworkSettings(Schema):
    pretrained: bool | str = Field(True, union_mode="left_to_right")
    """True for timm's ImageNet weights, false for a random start, or a safetensors file.

    In an experiment, also a model folder or a registered model.
    """
    backbone: str
    """A timm ResNet, with the tag of its ImageNet weights."""

    @property
    def attention_maps(self) -> tuple[str, ...]:
        """The names of the maps W that label guidance can act on."""
        return ()


class LRFNetSettings(NetworkSettings):
    backbone: str = "resnet18.tv_in1k"
    width: Width = 128
    """Channels of each path. The spatial path has half of it inside, and the head twice."""
    fusion: Literal[
        "lfm", "lfm_after_ffm", "addition", "concatenation", "stacked_input", "rgb_only"
    ] = "lfm"
    """Where and how the two images meet. The last two are one BiSeNet."""
    fem: bool = True
    """Whether an LFM computes W from enhanced features (eqs. 1 and 2)."""
    slim: bool = False
    """The same paths and fusion in a third of the multiply-adds."""

    @property
    def attention_maps(self) -> tuple[str, ...]:
        return {"lfm": ("spatial", "context"), "lfm_after_ffm": ("fused",)}.get(self.fusion, ())


class GLPNetSettings(NetworkSettings):
    backbone: str = "resnet101.tv_in1k"
    width: Width = 256
    """Channels of the decoder."""
    contexts: int = Field(15, ge=1, le=1024)
    """K, the number of G-CFM pooling masks for each modality."""
    output_stride: Literal[16, 32] = 16
    multi_grid: list[Annotated[int, Field(ge=1)]] | None = Field([2, 4, 8], min_length=1)
    """Dilation of each block of stage 4; the last serves any further ones. Null: the ResNet's."""
    lcfm_stages: list[Annotated[int, Field(ge=1, le=4)]] = [4]
    """The stages after which L-CFM takes the place of addition."""
    gcfm: Literal["both", "rgb", "sum", "none"] = "both"
    """What G-CFM pools its contexts from: `rgb` is the paper's var1, and `sum` its var2."""
    decoder: bool = True
