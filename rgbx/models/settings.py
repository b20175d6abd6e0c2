"""What can be set in each network. The defaults are the papers' networks."""

from typing import Annotated

from pydantic import Field

from rgbx.base.schema import Schema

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
