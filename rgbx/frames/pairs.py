"""A frame's files to arrays that belong together. Preparing and predicting share this code."""

from typing import NamedTuple

import numpy as np

from rgbx.base.errors import Problem, RgbxError
from rgbx.frames.decoding import DecodedImage, rgb_pixels
from rgbx.frames.opening import FileError, OpenedImage, naming_file
from rgbx.frames.sensor import Sensor, x_pixels

# EXIF orientation: quarter turns anticlockwise, then whether to mirror.
_QUARTER_TURNS = {5: (3, True), 6: (3, False), 7: (1, True), 8: (1, False)}
_HALF_TURNS = (2, 3, 4)


def upright(image: OpenedImage, partner: OpenedImage) -> OpenedImage:
    """Apply or drop an EXIF rotation, so that `image` lies as its untagged `partner` does."""
    orientation, pixels = image.picture.orientation, image.picture.pixels
    if orientation not in (*_QUARTER_TURNS, *_HALF_TURNS):
        return image
    own, wanted = (np.sign(np.subtract(*p.picture.pixels.shape[:2])) for p in (image, partner))
    if orientation in _HALF_TURNS or partner.picture.orientation > 1 or not own or not wanted:
        message = (
            f"has the EXIF orientation {orientation}, and nothing tells whether {partner.name} "
            "matches it turned or unturned. Save the images the same way up, without the tag."
        )
        raise FileError(Problem(image.name, message))
    if own == wanted:
        return image._replace(picture=image.picture._replace(orientation=1))
    turns, mirror = _QUARTER_TURNS[orientation]
    pixels = np.rot90(pixels, turns)[:, :: -1 if mirror else 1]
    turned = DecodedImage(np.ascontiguousarray(pixels), image.picture.palette)
    return image._replace(picture=turned, original=None)


def pair_pixels(
    rgb: OpenedImage, x: OpenedImage | None, sensor: Sensor
) -> tuple[np.ndarray, np.ndarray]:
    """RGB (H, W, 3) uint8, and the second image as stored. No `x`: the fourth channel of `rgb`."""
    with naming_file(rgb.name):
        colour = rgb_pixels(rgb.picture)
        if x is None:
            return colour, fourth_channel(rgb.picture)
    with naming_file(x.name):
        second = x_pixels(x.picture, sensor.kind)
        sensor.check_fit(colour.shape, second.shape)
    return colour, second


def fourth_channel(picture: DecodedImage) -> np.ndarray:
    if picture.pixels.shape[2:] != (4,):
        raise RgbxError(
            "has no fourth channel to hold the second image, as MFNet's files do. "
            "Give the second image too; in a data set, name its folder in data.x_folder."
        )
    return np.ascontiguousarray(picture.pixels[..., 3])


class Frame(NamedTuple):
    name: str
    rgb: np.ndarray
    """(H, W, 3) uint8."""
    x: np.ndarray
    """The second image as the sensor stored it, at its own size."""
    label: np.ndarray
    """Class indices and IGNORE, uint8, at the prepared size."""
