"""Opening a stored model on a backend. A new backend is added here."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from rgbx.base.errors import RgbxError, suggest
from rgbx.inference.onnx_network import network_as_onnx
from rgbx.inference.segmenter import Segmenter
from rgbx.models.folder import CONFIG_FILE, REGISTERED, ModelConfig, load_model

if TYPE_CHECKING:
    import torch

    from rgbx.models.network import FusionNetwork


BACKENDS = ("auto", "torch")
FIELDS_OF_VIEW = (0.05, 4)


def load(
    model: str | os.PathLike[str],
    device: str = "auto",
    backend: str = "auto",
    *,
    runtime: str | None = None,
    field_of_view: float = 1,
) -> Segmenter:
    """Open a model folder, or an export.

    `device` is `auto` (the GPU if there is one), `cpu` or `cuda`. The `backend` is `auto`, the
    fastest for the device, or `torch`, the network as it was trained, which starts sooner.
    `runtime` is another name for it. `field_of_view` is how much the frames show, along a side,
    of what the training camera showed: 0.5 for a crop of half the width and half the height.
    """
    backend = backend_name(runtime or backend)
    least, greatest = FIELDS_OF_VIEW
    if not isinstance(field_of_view, int | float) or not least <= field_of_view <= greatest:
        raise RgbxError(
            f"The field of view is {field_of_view!r}. Give it as a multiple of the training "
            f"camera's, from {least} to {greatest}."
        )

    def for_this_camera(config: ModelConfig) -> ModelConfig:
        return config.model_copy(update={"scale": config.scale * field_of_view})

    if str(model).startswith(REGISTERED):
        raise RgbxError(f"{model} is in a registry. Open it with mlflow.pyfunc.load_model.")
    path = Path(model)
    if export := export_at(path):
        if device not in ("auto", "cpu") or backend != "auto":
            raise RgbxError(
                f"{path} is an export, which rgbx runs on the CPU and without PyTorch. "
                "For a GPU or the torch backend, give the model folder."
            )
        from rgbx.inference.backends.openvino_cpu import OpenVinoSegmenter
        from rgbx.inference.exported import read_export

        config, graph, precision = read_export(export)
        return OpenVinoSegmenter(for_this_camera(config), graph, precision)
    from rgbx.base.hardware import choose_device

    config, network = load_model(path)
    return segmenter_for(for_this_camera(config), network, choose_device(device), backend)


def backend_name(typed: str) -> str:
    name = "auto" if typed == "tuned" else typed
    if name not in BACKENDS:
        raise RgbxError(f"{typed!r} is not a backend. {suggest(typed, BACKENDS)}")
    return name


def export_at(path: Path) -> Path | None:
    """An ONNX file, or the float32 one in a folder of exports."""
    if path.suffix.lower() == ".onnx" and not path.is_dir():
        return path
    in_float32 = path / "model.onnx"
    return in_float32 if in_float32.is_file() and not (path / CONFIG_FILE).exists() else None


def segmenter_for(
    config: ModelConfig, network: "FusionNetwork", device: "torch.device", backend: str = "auto"
) -> Segmenter:
    if backend == "auto" and device.type == "cuda":
        from rgbx.inference.backends.cuda_graph import CudaGraphSegmenter

        return CudaGraphSegmenter(config, network, device)
    if backend == "auto" and find_spec("openvino") and find_spec("onnx"):
        from rgbx.inference.backends.openvino_cpu import OpenVinoSegmenter

        return OpenVinoSegmenter(config, network_as_onnx(config.inputs, network))
    from rgbx.inference.backends.eager import EagerSegmenter

    return EagerSegmenter(config, network, device)
