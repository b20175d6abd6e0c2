"""What a model's folder declares. Declaring it imports no PyTorch, which takes seconds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from rgbx.frames.sensor import Kind
from rgbx.models.settings import LossSettings, NetworkSettings


class ExtraTraining(NamedTuple):
    """A step that trains a network before the final one, with a settings section of its name."""

    name: str
    loss: Callable[[Any], LossSettings]
    """From the experiment's loss settings to this training's."""


class Measurement(NamedTuple):
    """A step that runs an earlier training's network over the training split.

    Its result is stored as NAME.json, and is handed to `FusionNetwork.loss` in later trainings.
    """

    name: str
    training: str
    function: str
    """`module:name` of a function (config, network, frames, device) that returns a `Document`."""


@dataclass(frozen=True, kw_only=True)
class Model:
    """The package that holds `network` also holds recipes.yaml, and may hold tables.yaml."""

    network: str
    """`module:name` of a `FusionNetwork`."""
    settings: type[NetworkSettings]
    loss: type[LossSettings] = LossSettings
    steps: tuple[ExtraTraining | Measurement, ...] = ()
    """What runs, in this order, between preparing the data and the final training."""
    needs_steps: Callable[[Any, Any], bool] = lambda network, loss: True
    """Whether `steps` change anything, given the network's settings and the loss's."""
    least_frames_per_worker: int = 1
    frozen_encoder: bool = False
    """Whether its network is a `FrozenEncoderNetwork`, and so takes `train.cached_views`."""
    default_for: tuple[Kind, ...] = ()
    """The kinds of second image for which it may be chosen if no model is named."""
    dataset: str = "mfnet"
    """The public data set whose classes and sensor an untrained network is timed with."""

    @property
    def title(self) -> str:
        return self.network.partition(":")[2]

    @property
    def extra_trainings(self) -> list[ExtraTraining]:
        return [step for step in self.steps if isinstance(step, ExtraTraining)]

    @property
    def recipes(self) -> dict[str, Any]:
        return self.read_yaml("recipes.yaml")

    @property
    def shipped_backbones(self) -> set[str | None]:
        """Those that its recipes name, or leave to the default."""
        default = self.settings.model_fields.get("backbone")
        named = {recipe.get("network", {}).get("backbone") for recipe in self.recipes.values()}
        return named - {None} | {default and default.default}

    def read_yaml(self, name: str) -> dict[str, Any]:
        """A file of the model's package. One that is absent is empty."""
        file = files(self.network.partition(":")[0].rpartition(".")[0]) / name
        return _parsed(file.read_bytes()) if file.is_file() else {}


@cache
def _parsed(content: bytes) -> dict[str, Any]:
    from ruamel.yaml import YAML  # a stored model is used without it

    return YAML(typ="safe").load(content)
