"""The networks by name. A new one is added here."""

import json
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import field_validator

from rgbx.base.errors import RgbxError, suggest
from rgbx.base.schema import Schema
from rgbx.models.glpnet.settings import GLPNetSettings
from rgbx.models.lrfnet.settings import LRFNetSettings
from rgbx.models.settings import NetworkSettings

if TYPE_CHECKING:
    from rgbx.models.backbone import Pretrained
    from rgbx.models.network import FusionNetwork


class Model(NamedTuple):
    module: str
    network: str
    settings: type[NetworkSettings]
    label_guided: bool
    """Trained in three steps, with a loss on its attention maps."""
    least_frames_per_worker: int
    """BN on pooled features cannot take a batch of one."""
    loss_settings: tuple[str, ...]
    """The settings of the loss that apply to this model alone."""


MODELS = {
    "lrfnet": Model(
        "rgbx.models.lrfnet.network",
        "LRFNet",
        LRFNetSettings,
        label_guided=True,
        least_frames_per_worker=2,
        loss_settings=("eta",),
    ),
    "glpnet": Model(
        "rgbx.models.glpnet.network",
        "GLPNet",
        GLPNetSettings,
        label_guided=False,
        least_frames_per_worker=1,
        loss_settings=("auxiliary_weight",),
    ),
}


class Architecture(Schema):
    name: str
    settings: dict[str, Any]

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in MODELS:
            raise RgbxError(f"{name!r} is not a model. {suggest(name, MODELS)}")
        return name

    @property
    def attention_maps(self) -> tuple[str, ...]:
        return MODELS[self.name].settings(**self.settings).attention_maps

    def check_same(self, stored: "Architecture") -> None:
        """Refuse to start from a model with another network, and say what to write."""
        if stored.name != self.name:
            raise RgbxError(f"The model to start from is {stored.name}, not {self.name}.")
        ours, theirs = self.model_settings, stored.model_settings
        changes = [f"{k}: {json.dumps(value)}" for k, value in theirs.items() if ours[k] != value]
        if changes:
            raise RgbxError(
                f"The model to start from has another network. Set {', '.join(changes)} "
                "under network."
            )

    @property
    def model_settings(self) -> dict[str, Any]:
        """Those that a stored model leaves out have their defaults."""
        return MODELS[self.name].settings(**self.settings).model_dump(exclude={"pretrained"})

    def build(self, num_classes: int, x_channels: int, pretrained: "Pretrained") -> "FusionNetwork":
        model = MODELS[self.name]
        network = getattr(import_module(model.module), model.network)
        return network(num_classes, pretrained, x_channels, **self.settings)
