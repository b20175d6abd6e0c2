"""Predicting with a stored model."""

import os
from pathlib import Path

import numpy as np
import torch

from rgbx.data.files import File
from rgbx.data.inputs import InputSpec, Size
from rgbx.data.pairs import Opened, blaming, open_source, pair_pixels, upright
from rgbx.data.raw import Slice
from rgbx.data.tensors import Normalise, to_tensor
from rgbx.errors import RgbxError
from rgbx.hardware import choose_device
from rgbx.inference.stored import ModelConfig, load_model
from rgbx.inference.units import interpret
from rgbx.models.base import FusionNetwork, Heads, best_class

ImageLike = np.ndarray | str | os.PathLike[str]


class Segmenter:
    def __init__(self, config: ModelConfig, network: FusionNetwork, device: torch.device) -> None:
        self.config = config
        self.device = device
        self.network = network.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._normalise = Normalise(config.inputs).to(device)

    @property
    def classes(self) -> dict[int, str]:
        """Class names by the ids that masks hold."""
        return dict(zip(self.config.labels.ids, self.config.labels.classes, strict=True))

    def predict(
        self, rgb: ImageLike, x: ImageLike | None = None, x_unit: str | None = None
    ) -> np.ndarray:
        """Return the (H, W) mask, in the ids of the data set's label files.

        `rgb` is (H, W, 3) uint8 and `x` is (H, W) in the sensor's units, or either is a file.
        Without `x`, the second image is the fourth channel of `rgb`, as in MFNet's files.
        `x_unit` (mm, cm or m) is needed only for depth whose unit cannot be recognised.
        """
        colour = _open(rgb, "rgb")
        second = None if x is None else _open(x, "x")
        if second is not None:
            colour, second = upright(colour, second), upright(second, colour)
        rgb_pixels, x_pixels = pair_pixels(colour, second, self.config.inputs.sensor)
        if second is None and (x_pixels == np.iinfo(x_pixels.dtype).max).all():
            raise RgbxError(f"The fourth channel of {colour.name} is plain opacity. Pass x too.")
        with blaming((second or colour).name):
            x_pixels, sensor = interpret(x_pixels, self.config.inputs, x_unit)
        inputs = self.config.inputs.model_copy(update={"sensor": sensor})
        indices = self.class_indices(rgb_pixels, x_pixels, rgb_pixels.shape[:2], inputs)
        return self.config.labels.to_ids(indices)

    def class_indices(
        self, rgb: np.ndarray, x: np.ndarray, size: Size, inputs: InputSpec | None = None
    ) -> np.ndarray:
        """uint8 class indices at `size`, for a pair that is stored as the training frames were."""
        working = (inputs or self.config.inputs).resample(rgb, x, self.config.scale)
        return best_class(self.heads(*working).logits, size)[0]

    @torch.inference_mode()
    def heads(self, rgb: np.ndarray, readings: np.ndarray) -> Heads:
        """The network's outputs for one pair from `InputSpec.resample`."""
        batch = (to_tensor(image, self.device)[None] for image in (rgb, readings))
        return self.network.heads(*self._normalise(*batch))


def load(folder: str | os.PathLike[str], device: str = "auto") -> Segmenter:
    """Open a model folder. `device` is `auto` (the GPU if there is one), `cpu` or `cuda`."""
    return Segmenter(*load_model(Path(folder)), choose_device(device))


def _open(image: ImageLike, name: str) -> Opened:
    if isinstance(image, str | os.PathLike):
        return open_source(File(os.fspath(image)))
    return open_source(Slice(name, lambda: np.asarray(image)))
