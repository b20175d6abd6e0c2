"""A frame's files to arrays that belong together. Preparing and predicting share this code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from rgbx.data.files import File
from rgbx.data.images import Picture, decode, encode, from_array, rgb_pixels
from rgbx.data.raw import Problem, Source
from rgbx.data.sensor import Sensor, x_pixels
from rgbx.errors import RgbxError

# EXIF orientation: quarter turns anticlockwise, then whether to mirror.
_QUARTER_TURNS = {5: (3, True), 6: (3, False), 7: (1, True), 8: (1, False)}
_HALF_TURNS = (2, 3, 4)


class FileError(RgbxError):
    def __init__(self, problem: Problem) -> None:
        super().__init__(f"{problem.file} {problem.message}")
        self.problem = problem


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Name the file in errors that say only what is wrong with it."""
    try:
        yield
    except RgbxError as error:
        raise FileError(Problem(name, str(error))) from None


class Opened(NamedTuple):
    name: str
    picture: Picture
    original: tuple[str, bytes] | None
    """The file's suffix and content, as long as they decode to `picture`."""

    def stored(self) -> tuple[str, bytes]:
        return self.original or encode(self.picture.colours())


class Encoded(NamedTuple):
    """An image file's content."""

    name: str
    content: bytes


def open_source(source: Source | Encoded) -> Opened:
    with blaming(source.name):
        if isinstance(source, Encoded):
            return Opened(source.name, decode(source.content), None)
        if isinstance(source, File):
            content = source.read()
            return Opened(source.name, decode(content), (source.suffix, content))
        return Opened(source.name, from_array(source.load()), None)


def upright(image: Opened, partner: Opened) -> Opened:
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
    return Opened(image.name, Picture(np.ascontiguousarray(pixels), image.picture.palette), None)


def pair_pixels(rgb: Opened, x: Opened | None, sensor: Sensor) -> tuple[np.ndarray, np.ndarray]:
    """RGB (H, W, 3) uint8, and the second image as stored. No `x`: the fourth channel of `rgb`."""
    with blaming(rgb.name):
        colour = rgb_pixels(rgb.picture)
        if x is None:
            return colour, fourth_channel(rgb.picture)
    with blaming(x.name):
        second = x_pixels(x.picture, sensor.kind)
        sensor.check_fit(colour.shape, second.shape)
    return colour, second


def fourth_channel(picture: Picture) -> np.ndarray:
    if picture.pixels.shape[2:] != (4,):
        raise RgbxError(
            "has no fourth channel to hold the second image, as MFNet's files do. "
            "Give the second image too; in a data set, name its folder in data.x_folder."
        )
    return np.ascontiguousarray(picture.pixels[..., 3])
