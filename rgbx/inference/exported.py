"""An exported ONNX file, which holds the model's description as metadata."""

from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx.utils import Extractor

from rgbx.base.errors import RgbxError
from rgbx.inference.onnx_network import INPUTS, OUTPUT
from rgbx.models.folder import ModelConfig

MODEL_KEY, PRECISION_KEY = "rgbx.model", "rgbx.precision"


def read_export(path: Path) -> tuple[ModelConfig, bytes, str]:
    """The description, the network alone, and its precision.

    rgbx feeds the network through the code that training used, not through the file's copy of it.
    """
    if not path.is_file():
        raise RgbxError(f"{path} does not exist.")
    try:
        model = onnx.load_from_string(path.read_bytes())
    except DecodeError:
        raise RgbxError(f"{path} is damaged or is no ONNX file. Copy or export it again.") from None
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    if not {MODEL_KEY, PRECISION_KEY} <= metadata.keys():
        raise RgbxError(f"{path} is damaged, or was not written by `rgbx export`.")
    network = Extractor(model).extract_model(INPUTS, [OUTPUT])
    config = ModelConfig.from_json(metadata[MODEL_KEY], str(path))
    return config, network.SerializeToString(), metadata[PRECISION_KEY]
