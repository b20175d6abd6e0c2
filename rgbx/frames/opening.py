"""A user's file to pixels. What is read of it depends on whether it is to be RGB or values."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rgbx.base.errors import Problem, RgbxError
from rgbx.frames.decoding import DecodedImage, decode, encode, from_array
from rgbx.frames.files import File, Slice, Source
from rgbx.frames.radiometric import flir_image, refuse_other_makers
from rgbx.frames.units import TemperatureUnit

_PGM_MAXIMUM = re.compile(rb"P[25](?:(?:\s|#[^\r\n]*+)++([0-9]++)){3}")


class FileError(RgbxError):
    def __init__(self, problem: Problem) -> None:
        super().__init__(f"{problem.file} {problem.message}")
        self.problem = problem


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Name the file in errors that say only what is wrong with it."""
    try:
        yield
    except RgbxError as error:
        raise FileError(Problem(name, str(error))) from None


class OpenedImage(NamedTuple):
    name: str
    picture: DecodedImage
    original: tuple[str, bytes] | None
    """A file's suffix and content, as long as they decode to `picture`."""
    unit: TemperatureUnit | None = None
    """If the file tells it."""

    def stored(self) -> tuple[str, bytes]:
        return self.original or encode(self.picture.colours())


class Encoded(NamedTuple):
    """An image file's content."""

    name: str
    content: bytes
    suffix: str = ""


def open_values(source: Source | Encoded) -> OpenedImage:
    """A label or a sensor's frame, with its numbers as they stand."""
    with naming_file(source.name):
        if isinstance(source, Slice):
            return OpenedImage(source.name, from_array(source.load()), None)
        name, content, suffix = _encoded(source)
        content = _with_full_range(content)
        return OpenedImage(name, decode(content), (suffix, content))


def open_pair(
    rgb: Source | Encoded, x: Source | Encoded | None, radiometric: bool
) -> tuple[OpenedImage, OpenedImage | None]:
    """The second is None if it can only be a fourth channel."""
    colour, inside = open_rgb(rgb)
    return colour, open_x(x, radiometric) if x else inside


def open_rgb(source: Source | Encoded) -> tuple[OpenedImage, OpenedImage | None]:
    """The picture. Of a radiometric JPEG with a photograph, that and the temperatures."""
    if isinstance(source, Slice):
        return open_values(source), None
    with naming_file(source.name):
        name, content, suffix = _encoded(source)
        picture = decode(content)
        flir = flir_image(content)
        if not flir or not (photograph := flir.photograph()):
            return OpenedImage(name, picture, (suffix, content)), None
        return (
            OpenedImage(name, decode(photograph)._replace(orientation=1), None),
            OpenedImage(name, DecodedImage(flir.celsius()), None, "celsius"),
        )


def open_x(source: Source | Encoded, radiometric: bool) -> OpenedImage:
    """Unless `radiometric`, every JPEG is taken for its visible picture."""
    image = open_values(source)
    if radiometric and image.original:
        with naming_file(image.name):
            if flir := flir_image(image.original[1]):
                picture = DecodedImage(flir.celsius(), orientation=image.picture.orientation)
                return OpenedImage(image.name, picture, None, "celsius")
            refuse_other_makers(image.original[1])
    return image


def _encoded(source: File | Encoded) -> Encoded:
    return (
        Encoded(source.name, source.read(), source.suffix) if isinstance(source, File) else source
    )


def _with_full_range(content: bytes) -> bytes:
    """Decoders stretch a PGM file's values so that its stated maximum is white."""
    header = _PGM_MAXIMUM.match(content[:4096])
    if not header or header[1] in (b"255", b"65535"):
        return content
    full = b"255" if len(header[1]) < 4 and int(header[1]) < 256 else b"65535"
    return content[: header.start(1)] + full + content[header.end(1) :]
