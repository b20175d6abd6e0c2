"""The models by name: those that rgbx ships, and those that other packages add."""

import json
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from rgbx.base.errors import RgbxError, suggest
from rgbx.base.plugins import MODEL_GROUP, load_plugin, plugins
from rgbx.base.schema import Schema
from rgbx.frames.sensor import Kind
from rgbx.models import glpnet, lrfnet, vitfuse
from rgbx.models.model import Model

if TYPE_CHECKING:
    from rgbx.models.backbone_weights import Pretrained
    from rgbx.models.network import FusionNetwork

BUILT_IN = {"lrfnet": lrfnet.MODEL, "glpnet": glpnet.MODEL, "vitfuse": vitfuse.MODEL}


def model_names() -> list[str]:
    return list(dict.fromkeys([*BUILT_IN, *plugins(MODEL_GROUP)]))


def find_model(name: str) -> Model:
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name not in plugins(MODEL_GROUP):
        raise RgbxError(
            f"No installed package has a model {name!r}. {suggest(name, model_names())}"
        )
    return load_plugin(plugins(MODEL_GROUP)[name])


def default_models(kind: Kind) -> list[str]:
    """The newest first."""
    return [name for name, model in reversed(BUILT_IN.items()) if kind in model.default_for]


class Architecture(Schema):
    """A model's name, and the settings of its network but for `pretrained`."""

    name: str
    settings: dict[str, Any]

    @property
    def model(self) -> Model:
        return find_model(self.name)

    @property
    def all_settings(self) -> dict[str, Any]:
        """With the defaults of those that a stored model leaves out."""
        return self.model.settings(**self.settings).model_dump(exclude={"pretrained"})

    def check_same(self, stored: "Architecture") -> None:
        """Refuse to start from a model with another network, and say what to write."""
        if stored.name != self.name:
            raise RgbxError(f"The model to start from is {stored.name}, not {self.name}.")
        ours, theirs = self.all_settings, stored.all_settings
        changes = [f"{k}: {json.dumps(value)}" for k, value in theirs.items() if ours[k] != value]
        if changes:
            raise RgbxError(
                f"The model to start from has another network. Set {', '.join(changes)} "
                "under network."
            )

    def build(self, num_classes: int, x_channels: int, pretrained: "Pretrained") -> "FusionNetwork":
        network = resolve_name(self.model.network)
        return network(num_classes, pretrained, x_channels, **self.settings)
