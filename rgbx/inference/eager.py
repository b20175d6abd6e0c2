"""The network as it was trained, in float32 PyTorch: the reference for every other runtime."""

from pathlib import Path

import numpy as np
import torch

from rgbx.data.inputs import Size
from rgbx.data.tensors import Normalise, to_tensor
from rgbx.hardware import choose_device
from rgbx.inference.segmenter import Segmenter
from rgbx.inference.stored import ModelConfig, load_model
from rgbx.models.base import FusionNetwork, Heads, best_class


class EagerSegmenter(Segmenter):
    def __init__(self, config: ModelConfig, network: FusionNetwork, device: torch.device) -> None:
        super().__init__(config)
        self.device, self.runtime = device, f"PyTorch, {device.type}, float32"
        self.network = network.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._normalise = Normalise(config.inputs).to(device)

    @torch.inference_mode()
    def heads(self, rgb: np.ndarray, readings: np.ndarray) -> Heads:
        """The network's outputs for one pair from `InputSpec.resample`."""
        batch = (to_tensor(image, self.device)[None] for image in (rgb, readings))
        return self.network.heads(*self._normalise(*batch))

    def logits(self, rgb: np.ndarray, readings: np.ndarray) -> np.ndarray:
        return self.heads(rgb, readings).logits[0].permute(1, 2, 0).cpu().numpy()

    def indices(self, rgb: np.ndarray, readings: np.ndarray, size: Size) -> np.ndarray:
        return best_class(self.heads(rgb, readings).logits, size)[0]


def load_eager(folder: Path, device: str = "auto") -> EagerSegmenter:
    return EagerSegmenter(*load_model(folder), choose_device(device))
