"""An exported ONNX file, which holds the model's description as metadata."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx.utils import Extractor

from rgbx.base import seals
from rgbx.base.errors import RgbxError
from rgbx.inference.onnx_network import INPUTS, OUTPUT
from rgbx.models.folder import ModelConfig

MODEL_KEY, PRECISION_KEY, SEAL_KEY = "rgbx.model", "rgbx.precision", "rgbx.seal"


def write_export(path: Path, model: onnx.ModelProto) -> None:
    """Protobuf merges messages that follow each other, so the seal is one more metadata entry."""
    entry = onnx.StringStringEntryProto(key=SEAL_KEY, value=" " * seals.LENGTH)
    path.write_bytes(model.SerializeToString())
    header = onnx.ModelProto(metadata_props=[entry]).SerializeToString()[: -seals.LENGTH]
    seals.append_seal(path, header)


def read_export(path: Path) -> tuple[ModelConfig, bytes, str]:
    """The description, the network alone, and its precision.

    rgbx feeds the network through the code that training used, not through the file's copy of it.
    """
    if not path.is_file():
        raise RgbxError(f"{path} does not exist.")
    content = path.read_bytes()
    try:
        model = onnx.load_from_string(content)
    except DecodeError:
        raise RgbxError(f"{path} is damaged or is no ONNX file. Copy or export it again.") from None
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    if not {MODEL_KEY, PRECISION_KEY} <= metadata.keys():
        raise RgbxError(f"{path} is damaged, or was not written by `rgbx export`.")
    config = ModelConfig.from_json(metadata[MODEL_KEY], str(path))
    if SEAL_KEY in metadata and not seals.has_seal(content):  # releases before 0.5.0 wrote none
        raise RgbxError(f"{path} is damaged or has been changed. Copy or export it again.")
    network = Extractor(model).extract_model(INPUTS, [OUTPUT])
    return config, network.SerializeToString(), metadata[PRECISION_KEY]
