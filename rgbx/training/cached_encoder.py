"""A frozen encoder whose maps are kept in the feature cache."""

from importlib.metadata import version

import numpy as np
import torch
from torch import Tensor

from rgbx.base.digests import digest
from rgbx.base.hardware import mixed_precision
from rgbx.base.source import code_digest
from rgbx.base.tensor_files import tensors_digest
from rgbx.models.frozen import FrozenEncoder
from rgbx.training.feature_cache import FeatureCache, cache_folder

Maps = list[np.ndarray]
"""One frame's, each (h, w, C) float16."""


class CachedEncoder:
    """`view` is a digest of all that decides the encoder's two inputs."""

    def __init__(
        self, encoder: FrozenEncoder, device: torch.device, dtype: torch.dtype, cache_gb: float
    ) -> None:
        self._encoder, self._device, self._dtype = encoder, device, dtype
        self._cache = FeatureCache(cache_folder(), cache_gb)
        self._key = digest(_encoder_digest(encoder), str(self._dtype), _arithmetic(device))

    def look_up(self, view: str) -> Maps | None:
        """Thread-safe."""
        return self._cache.get(digest(self._key, view))

    @torch.no_grad()
    def encode(self, view: str, rgb: Tensor, x: Tensor) -> Maps:
        """One frame alone, since a batch would round it by its company."""
        with mixed_precision(self._device, self._dtype):
            encoded = self._encoder(rgb, x)
        maps = [one[0].permute(1, 2, 0).half().contiguous().cpu().numpy() for one in encoded]
        self._cache.put(digest(self._key, view), maps)
        return maps


def _encoder_digest(encoder: FrozenEncoder) -> str:
    classes = (f"{kind.__module__}:{kind.__name__}" for kind in (type(encoder), CachedEncoder))
    return digest(encoder.settings, tensors_digest(encoder.state_dict()), code_digest(*classes))


def _arithmetic(device: torch.device) -> list[object]:
    """What can change the last digits. Weights must not depend on who has filled the cache."""
    libraries: list[object] = [version("torch"), version("timm")]
    if device.type == "cuda":
        return [*libraries, torch.cuda.get_device_name(device)]
    return [*libraries, torch.backends.cpu.get_cpu_capability(), torch.get_num_threads()]
