"""Semantic segmentation of RGB + thermal and RGB + depth frames."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from rgbx.base.errors import RgbxError
from rgbx.base.version import VERSION

if TYPE_CHECKING:
    from rgbx.api.evaluation import evaluate
    from rgbx.api.training import train
    from rgbx.inference.loading import load
    from rgbx.inference.segmenter import Segmenter
    from rgbx.models.glpnet.network import GLPNet
    from rgbx.models.lrfnet.network import LRFNet
    from rgbx.models.vitfuse.network import ViTFuse

__version__ = VERSION
__all__ = ["GLPNet", "LRFNet", "RgbxError", "Segmenter", "ViTFuse", "evaluate", "load", "train"]

# Both runtimes report to their makers unless they find these when they are imported.
os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1")
# Read when PyTorch is imported. Beside any busy program, threads that spin starve each other.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

# Imported on first use, because torch takes seconds and most commands never need it.
_HOMES = {
    "GLPNet": "rgbx.models.glpnet.network",
    "LRFNet": "rgbx.models.lrfnet.network",
    "ViTFuse": "rgbx.models.vitfuse.network",
    "Segmenter": "rgbx.inference.segmenter",
    "evaluate": "rgbx.api.evaluation",
    "train": "rgbx.api.training",
    "load": "rgbx.inference.loading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rgbx' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
