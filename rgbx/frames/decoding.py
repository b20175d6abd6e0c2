"""Image files to arrays, at full precision. Preparing, training and predicting all decode here."""

import io
import math
import warnings
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image

from rgbx.base.errors import RgbxError

MAX_PIXELS = 50_000_000
SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".npy")
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "PPM")

# MAX_PIXELS is lower than the size at which Pillow warns, and gives an error of its own.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


class DecodedImage(NamedTuple):
    pixels: np.ndarray
    """(H, W) or (H, W, C) as stored: uint8, uint16 or float32."""
    palette: np.ndarray | None = None
    """(256, 3) uint8, if `pixels` are indices into it."""
    orientation: int = 1
    """The EXIF tag, not yet applied."""

    def colours(self) -> np.ndarray:
        return self.pixels if self.palette is None else self.palette[self.pixels]


def decode(content: bytes) -> DecodedImage:
    try:
        if content.startswith(np.lib.format.MAGIC_PREFIX):
            return _decode_npy(content)
        return _decode_image(content)
    except RgbxError:
        raise
    except Image.DecompressionBombError:
        raise _too_large("far more") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        reason = "not an image" if isinstance(error, Image.UnidentifiedImageError) else error
        raise RgbxError(f"cannot be decoded ({reason}). Copy or export the file again.") from None


def from_array(array: np.ndarray) -> DecodedImage:
    """Bring any numeric (H, W) or (H, W, C) array to one of the three types of a `DecodedImage`."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    elif array.ndim == 3 and array.shape[0] == 1 and array.shape[2] > 4:
        array = array[0]
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or channels > 4 or not array.size or array.dtype.kind not in "biuf":
        raise RgbxError(
            f"is {array.dtype} of shape {array.shape}. Give numbers of shape (H, W) or (H, W, C)."
        )
    check_size(*array.shape[:2])
    if array.dtype in (np.uint8, np.bool_):
        return DecodedImage(array.astype(np.uint8, copy=False))
    fits_16_bits = array.dtype.kind != "f" and array.min() >= 0 and array.max() < 2**16
    return DecodedImage(array.astype(np.uint16 if fits_16_bits else np.float32, copy=False))


def encode(pixels: np.ndarray) -> tuple[str, bytes]:
    """The suffix and content of a lossless file."""
    buffer = io.BytesIO()
    if pixels.dtype == np.uint8 or (pixels.dtype == np.uint16 and pixels.ndim == 2):
        Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
        return ".png", buffer.getvalue()
    np.save(buffer, np.ascontiguousarray(pixels))
    return ".npy", buffer.getvalue()


def single_channel(pixels: np.ndarray) -> np.ndarray | None:
    """The (H, W) content of a grey picture, however many channels it was saved with."""
    if pixels.ndim == 2:
        return pixels
    first = pixels[..., 0]
    others = (1, 2) if pixels.shape[2] > 2 else ()
    floats = pixels.dtype.kind == "f"
    if all(np.array_equal(first, pixels[..., c], equal_nan=floats) for c in others):
        return np.ascontiguousarray(first)
    return None


def rgb_pixels(picture: DecodedImage) -> np.ndarray:
    """(H, W, 3) uint8. A fourth channel is dropped, never blended."""
    pixels = picture.colours()
    if pixels.dtype == np.uint16 and (brightest := pixels.max()) > 255:
        if brightest < 2**14 and (pixels % 257).any():
            raise RgbxError(
                f"is 16-bit but reaches only {brightest}, so it may hold 10, 12 or 14 bits. "
                "Give RGB with 8 bits."
            )
        pixels = pixels >> 8
    elif pixels.dtype == np.float32:
        raise RgbxError("holds floats, whose range is unknown. Give RGB as uint8, from 0 to 255.")
    pixels = pixels.astype(np.uint8, copy=False)
    if pixels.ndim == 2 or pixels.shape[2] == 2:
        return cv2.cvtColor(np.atleast_3d(pixels)[..., 0], cv2.COLOR_GRAY2RGB)
    if pixels.shape[2] == 4:
        return cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
    return np.ascontiguousarray(pixels)


def _decode_image(content: bytes) -> DecodedImage:
    image = Image.open(io.BytesIO(content), formats=_FORMATS)
    check_size(image.height, image.width)
    if image.format == "TIFF" and image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        raise RgbxError("is a TIFF with a rotation tag. Save it upright, without the tag.")
    if image.mode in ("RGB", "RGBA") and ";16" in str(image.tile[:1]):
        return _decode_deep_colour(content)
    image.load()
    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    if image.mode == "P":
        palette = np.zeros(768, np.uint8)
        colours = image.getpalette() or []
        palette[: len(colours)] = colours
        return DecodedImage(np.asarray(image), palette.reshape(256, 3), orientation)
    pixels = np.asarray(image.convert("RGB") if image.mode in ("CMYK", "YCbCr", "PA") else image)
    return from_array(pixels)._replace(orientation=orientation)


def _decode_deep_colour(content: bytes) -> DecodedImage:
    """Pillow would keep only the top 8 of these 16 bits."""
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise OSError("damaged 16-bit image")
    order = [2, 1, 0, 3][: pixels.shape[2]]
    return DecodedImage(np.ascontiguousarray(pixels[..., order]))


def _decode_npy(content: bytes) -> DecodedImage:
    header = io.BytesIO(content)
    first_version = np.lib.format.read_magic(header) == (1, 0)
    read = (
        np.lib.format.read_array_header_1_0
        if first_version
        else np.lib.format.read_array_header_2_0
    )
    values = math.prod(read(header)[0])
    if values > 4 * MAX_PIXELS:
        raise _too_large(f"{values:,}")
    return from_array(np.load(io.BytesIO(content), allow_pickle=False))


def check_size(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise _too_large(f"{height}x{width}")


def _too_large(pixels: str) -> RgbxError:
    return RgbxError(f"has {pixels} pixels, and the limit is {MAX_PIXELS:,}. Shrink the frames.")
