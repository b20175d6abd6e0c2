"""The network as it was trained, in float32 PyTorch: the reference for every other backend."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from rgbx.base.hardware import choose_device
from rgbx.frames.preprocessing import Size
from rgbx.frames.tensors import Normalise, to_tensor
from rgbx.inference.masks import best_classes
from rgbx.inference.segmenter import Segmenter
from rgbx.models.folder import ModelConfig, load_model
from rgbx.models.network import FusionNetwork, Heads, upsample


class EagerSegmenter(Segmenter):
    def __init__(self, config: ModelConfig, network: FusionNetwork, device: torch.device) -> None:
        super().__init__(config)
        self.device, self.backend = device, f"PyTorch, {device.type}, float32"
        self.network = network.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._normalise = Normalise(config.inputs).to(device)

    @torch.inference_mode()
    def heads(self, rgb: np.ndarray, readings: np.ndarray) -> Heads:
        """The network's outputs for one pair from `InputSpec.resample`."""
        return self.network.heads(*self._batch(rgb, readings))

    @torch.inference_mode()
    def pooling_masks(self, rgb: np.ndarray, readings: np.ndarray) -> list[np.ndarray]:
        """(K, h, w) for each image from which the network pools contexts."""
        found = self.network.pooling_masks(*self._batch(rgb, readings))
        return [masks[0].cpu().numpy() for masks in found]

    def _batch(self, *pair: np.ndarray) -> tuple[Tensor, Tensor]:
        return self._normalise(*(to_tensor(image, self.device)[None] for image in pair))

    def logits(self, rgb: np.ndarray, readings: np.ndarray) -> np.ndarray:
        return self.heads(rgb, readings).logits[0].permute(1, 2, 0).cpu().numpy()

    def indices(self, rgb: np.ndarray, readings: np.ndarray, size: Size) -> np.ndarray:
        return best_class(self.heads(rgb, readings).logits, size)[0]


def load_eager(folder: Path, device: str = "auto") -> EagerSegmenter:
    return EagerSegmenter(*load_model(folder), choose_device(device))


def best_class(logits: Tensor, size: Sequence[int]) -> np.ndarray:
    """Coarse logits (N, classes, h, w) to uint8 class indices (N, *size) on the host."""
    if logits.is_cuda:
        return upsample(logits.float(), size).argmax(1).byte().cpu().numpy()
    return np.stack([best_classes(one, size) for one in logits.float().permute(0, 2, 3, 1).numpy()])
