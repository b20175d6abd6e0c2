"""What every backend shares: from files or arrays, as users have them, to a mask."""

import os
from typing import NamedTuple

import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.frames.files import File, Slice
from rgbx.frames.interpretation import interpret
from rgbx.frames.opening import Encoded, naming_file, open_pair
from rgbx.frames.pairs import pair_pixels, upright
from rgbx.frames.preprocessing import InputSpec, Size
from rgbx.frames.units import parse_unit
from rgbx.inference.masks import best_classes, confidences
from rgbx.models.folder import ModelConfig

ImageLike = np.ndarray | str | os.PathLike[str] | Slice | Encoded


class Pair(NamedTuple):
    picture: np.ndarray
    """The upright RGB image at its own size."""
    rgb: np.ndarray
    readings: np.ndarray
    """With `rgb`, as `InputSpec.resample` gives them."""

    @property
    def size(self) -> Size:
        return self.picture.shape[:2]


class Segmenter:
    """A backend adds `logits`. Several threads may predict at once."""

    backend: str
    """What runs the network, where, and in which precision."""

    def __init__(self, config: ModelConfig) -> None:
        self.config = config

    @property
    def classes(self) -> dict[int, str]:
        """Class names by the ids that masks hold."""
        return dict(zip(self.config.labels.ids, self.config.labels.classes, strict=True))

    def predict(
        self, rgb: ImageLike, x: ImageLike | None = None, x_unit: str | float | None = None
    ) -> np.ndarray:
        """Return the (H, W) mask, in the ids of the data set's label files.

        `rgb` is (H, W, 3) uint8 and `x` is (H, W) in the sensor's units, or either is a file.
        Without `x`, the second image is the fourth channel of `rgb`, as in MFNet's files.
        `x_unit` is needed only where the unit cannot be recognised: mm, cm, m or the metres of
        one count; or a temperature's, such as celsius or kelvin.
        """
        pair = self.read(rgb, x, x_unit)
        return self.config.labels.to_ids(self.indices(pair.rgb, pair.readings, pair.size))

    def predict_with_confidence(
        self, rgb: ImageLike, x: ImageLike | None = None, x_unit: str | float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mask, and (H, W) float32: the softmax probability of each pixel's class."""
        indices, confidence = self.indices_with_confidence(self.read(rgb, x, x_unit))
        return self.config.labels.to_ids(indices), confidence

    def read(self, rgb: ImageLike, x: ImageLike | None, x_unit: str | float | None) -> Pair:
        rgb_pixels, x_pixels, inputs = read_pair(self.config.inputs, rgb, x, x_unit)
        return Pair(rgb_pixels, *inputs.resample(rgb_pixels, x_pixels, self.config.scale))

    def class_indices(self, rgb: np.ndarray, x: np.ndarray, size: Size) -> np.ndarray:
        """uint8 class indices at `size`, for a pair that is stored as the training frames were."""
        return self.indices(*self.config.inputs.resample(rgb, x, self.config.scale), size)

    def indices_with_confidence(self, pair: Pair) -> tuple[np.ndarray, np.ndarray]:
        logits = self.logits(pair.rgb, pair.readings)
        return best_classes(logits, pair.size), confidences(logits, pair.size)

    def indices(self, rgb: np.ndarray, readings: np.ndarray, size: Size) -> np.ndarray:
        return best_classes(self.logits(rgb, readings), size)

    def logits(self, rgb: np.ndarray, readings: np.ndarray) -> np.ndarray:
        """float32 (h, w, classes), as coarse as the network computes them, for a resampled pair."""
        raise NotImplementedError


def read_pair(
    inputs: InputSpec, rgb: ImageLike, x: ImageLike | None, x_unit: str | float | None
) -> tuple[np.ndarray, np.ndarray, InputSpec]:
    """The two images, and `inputs` with the sensor that reads the second one rightly."""
    unit = None if x_unit is None else parse_unit(x_unit)
    sources = _source(rgb, "rgb"), None if x is None else _source(x, "x")
    colour, second = open_pair(*sources, inputs.sensor.radiometric)
    if second is not None:
        colour, second = upright(colour, second), upright(second, colour)
    rgb_pixels, x_pixels = pair_pixels(colour, second, inputs.sensor)
    if second is None and x_pixels.min() == np.iinfo(x_pixels.dtype).max:
        raise RgbxError(f"The fourth channel of {colour.name} is plain opacity. Pass x too.")
    if second and second.unit and inputs.sensor.temperature_unit:
        unit = second.unit
    with naming_file((second or colour).name):
        x_pixels, sensor = interpret(x_pixels, inputs, unit)
    return rgb_pixels, x_pixels, inputs.model_copy(update={"sensor": sensor})


def _source(image: ImageLike, name: str) -> File | Slice | Encoded:
    if isinstance(image, str | os.PathLike):
        return File(os.fspath(image))
    return image if isinstance(image, Slice | Encoded) else Slice(name, lambda: np.asarray(image))
