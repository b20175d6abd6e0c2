"""The model folder: safetensors weights and one JSON file, enough to predict with."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from rgbx.base.errors import RgbxError, first_line
from rgbx.base.schema import Document
from rgbx.data.splits.model_frames import ModelFrames
from rgbx.frames.labels import LabelScheme
from rgbx.frames.preprocessing import InputSpec
from rgbx.models.catalogue import Architecture

if TYPE_CHECKING:
    from rgbx.models.network import FusionNetwork

REGISTERED = "models:/"
"""How the name of a model starts that is in a registry, and not in a folder."""
CONFIG_FILE = "model.json"
WEIGHTS_FILE = "model.safetensors"
MODEL_FILES = (CONFIG_FILE, WEIGHTS_FILE)


class ModelConfig(Document):
    FORMAT: ClassVar[int] = 2

    architecture: Architecture
    labels: LabelScheme
    inputs: InputSpec
    scale: float
    """The working size over the prepared size, for the usual frame."""
    origin: dict[str, str | int | bool | None]
    """Where the model came from."""
    frames: ModelFrames | None = None
    """None in version 1."""

    @property
    def data_fingerprint(self) -> str:
        return str(self.origin.get("data_fingerprint"))


def save_model(folder: Path, config: ModelConfig, network: "FusionNetwork") -> None:
    from rgbx.base.tensor_files import as_bytes

    folder.mkdir(parents=True, exist_ok=True)
    (folder / WEIGHTS_FILE).write_bytes(as_bytes(network.state_dict()))
    config.write(folder / CONFIG_FILE)


def read_config(folder: Path) -> ModelConfig:
    if folder.is_file():
        raise RgbxError(f"{folder} is a file. Give a model folder, such as results/NAME/model.")
    if not (folder / CONFIG_FILE).is_file():
        raise RgbxError(
            f"{folder} holds no {CONFIG_FILE}. Give a model folder, such as results/NAME/model."
        )
    return ModelConfig.read(folder / CONFIG_FILE)


def load_model(folder: Path) -> tuple[ModelConfig, "FusionNetwork"]:
    """The network is on the CPU, in evaluation mode."""
    from rgbx.base.tensor_files import from_bytes

    config = read_config(folder)
    classes, x_channels = len(config.labels.classes), config.inputs.sensor.channels
    network = config.architecture.build(classes, x_channels, pretrained=False)
    try:
        network.load_state_dict(from_bytes((folder / WEIGHTS_FILE).read_bytes()))
    except (OSError, RgbxError, RuntimeError) as error:
        reason = first_line(error)
        raise RgbxError(f"{folder / WEIGHTS_FILE} is missing or damaged ({reason}).") from None
    return config, network.eval()
