"""The `network` and `loss` sections of an experiment, as far as all models share them."""

from typing import Annotated, Any

from pydantic import Field

from rgbx.base.schema import Schema

Width = Annotated[int, Field(ge=8, le=2048)]


class NetworkSettings(Schema):
    """A subclass adds the keyword arguments of its network's constructor."""

    pretrained: bool | str = Field(True, union_mode="left_to_right")
    """True for the backbone's published weights, false for a random start, or a safetensors file.

    In an experiment, also a model folder or a registered model.
    """

    def problem_with(self, x_kind: str) -> str | None:
        """As `key: reason`, if a setting does not suit this kind of second image."""
        return None


class BackboneSettings(NetworkSettings):
    backbone: str
    """A timm model, and the tag of its weights."""


class LossSettings(Schema):
    """The cross entropy that every model has. A subclass adds the weights of further terms."""

    class_weights: bool = False
    """Weigh each class by 1 / ln(1.02 + its share of the training pixels)."""
    class_weight_power: float = Field(1, gt=0, le=2)
    """The class weights are raised to this power."""
    ohem: bool = False
    ohem_threshold: float = Field(0.7, gt=0, le=1)
    """OHEM keeps the pixels whose true class is less probable than this."""
    ohem_least_share: float = Field(1 / 16, gt=0, le=1)
    """OHEM keeps at least this share of an image's labelled pixels."""

    def effective(self) -> dict[str, Any]:
        """The settings that can change the trained weights."""
        return self.model_dump(
            exclude=None if self.ohem else {"ohem_threshold", "ohem_least_share"}
        )
