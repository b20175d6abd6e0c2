"""Semantic segmentation of RGB + thermal and RGB + depth frames."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rgbx.errors import RgbxError

if TYPE_CHECKING:
    from rgbx.inference.segmenter import Segmenter, load
    from rgbx.models.glpnet import GLPNet
    from rgbx.models.lrfnet import LRFNet

__version__ = "0.2.0"
__all__ = ["GLPNet", "LRFNet", "RgbxError", "Segmenter", "load"]

# Imported on first use, because torch takes seconds and most commands never need it.
_HOMES = {
    "GLPNet": "rgbx.models.glpnet",
    "LRFNet": "rgbx.models.lrfnet",
    "Segmenter": "rgbx.inference.segmenter",
    "load": "rgbx.inference.segmenter",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rgbx' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
