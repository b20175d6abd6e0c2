"""An image message to a file, with no loss."""

import re
import struct
from functools import cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from rgbx.base.errors import RgbxError
from rgbx.data.bags.records import RAW, Record, check_length
from rgbx.frames.decoding import check_size, decode, encode
from rgbx.frames.pairing.by_time import SECOND
from rgbx.frames.png import fast_png

TYPES = {"8u": "u1", "16u": "u2", "16s": "i2", "32s": "i4", "32f": "f4", "64f": "f8"}
# ROS names a Bayer pattern by its first two rows, and OpenCV by the second row's second pixel.
BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
YUV = {
    **dict.fromkeys(("yuv422", "uyvy"), cv2.COLOR_YUV2RGB_UYVY),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), cv2.COLOR_YUV2RGB_YUY2),
}
PLANAR = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
DEPTH_HEADER = struct.Struct("<i2f")
"""Before `compressedDepth`'s PNG: a format, and the two numbers that quantised float depth."""


class ImageMessage(NamedTuple):
    stamp: int
    """The header's, in nanoseconds. 0 if the driver has left it empty."""
    encoding: str
    """In lower case. Of a compressed image, its whole format."""
    message: Any
    is_raw: bool

    def file(self) -> tuple[str, bytes]:
        """A suffix, and the content."""
        if self.is_raw:
            return _as_file(self.pixels())
        content = self.message.data.tobytes()
        if "compresseddepth" in self.encoding and self.encoding.startswith("32f"):
            return _as_file(self.pixels())
        content = _without_depth_header(content) if "compresseddepth" in self.encoding else content
        for start, suffix in ((b"\xff\xd8", ".jpg"), (b"\x89PNG", ".png")):
            if content.startswith(start) and not self._is_reordered:
                return suffix, content
        return _as_file(self.pixels())

    def pixels(self) -> np.ndarray:
        """(H, W), or (H, W, 3) in the order RGB."""
        if self.is_raw:
            return _raw_pixels(self.message, self.encoding)
        if re.search("rvl|h26[45]|hevc|theora|av1|vp[89]|zstd", self.encoding):
            raise RgbxError(
                f"is compressed as {self.encoding[:60]!r}. Republish it raw, or as PNG."
            )
        content = self.message.data.tobytes()
        if "compresseddepth" not in self.encoding:
            pixels = decode(content).colours()
            if bayer := re.match("bayer_(rggb|bggr|gbrg|grbg)", self.encoding):
                return cv2.cvtColor(pixels, BAYER[bayer[1]]) if pixels.ndim == 2 else pixels
            return pixels[..., 2::-1] if self._is_reordered else pixels
        pixels = decode(_without_depth_header(content)).pixels
        if not self.encoding.startswith("32f"):
            return pixels
        _, scale, shift = DEPTH_HEADER.unpack_from(content)
        with np.errstate(divide="ignore"):
            return np.where(pixels, scale / (pixels.astype(np.float32) - shift), np.nan)

    @property
    def _is_reordered(self) -> bool:
        """The transport names the order that it gave to OpenCV, which takes any for BGR."""
        return bool(re.match("bayer|.*compressed rgb", self.encoding))


def parse(record: Record) -> ImageMessage:
    check_length(len(record.content))
    store = _types(record.is_ros1)
    deserialise = store.deserialize_ros1 if record.is_ros1 else store.deserialize_cdr
    try:
        message: Any = deserialise(record.content, record.type)
    except (SerdeError, struct.error, ValueError, LookupError, AssertionError):
        raise RgbxError("is damaged.") from None
    stamp, is_raw = message.header.stamp, record.type == RAW
    encoding = message.encoding if is_raw else message.format
    return ImageMessage(stamp.sec * SECOND + stamp.nanosec, encoding.lower(), message, is_raw)


@cache
def _types(is_ros1: bool) -> Typestore:
    """The two image messages are the same in every distribution."""
    return get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)


def _raw_pixels(message: Any, encoding: str) -> np.ndarray:
    check_size(message.height, message.width)
    if named := re.fullmatch(r"(mono|rgba?|bgra?|bayer_(?:rggb|bggr|gbrg|grbg))(8|16)", encoding):
        order = named[1]
        channels = len(order) if order.startswith(("rgb", "bgr")) else 1
        pixels = _rows(message, f"u{int(named[2]) // 8}", channels, message.height)
    elif (typed := re.fullmatch(r"(\w+)c([134]?)", encoding)) and typed[1] in TYPES:
        order = "bgr"  # as OpenCV, from which such images come
        pixels = _rows(message, TYPES[typed[1]], int(typed[2] or 1), message.height)
    elif encoding in YUV and message.width % 2 == 0:
        return cv2.cvtColor(_rows(message, "u1", 2, message.height), YUV[encoding])
    elif encoding in PLANAR and message.width % 2 == message.height % 2 == 0:
        return cv2.cvtColor(_rows(message, "u1", 1, message.height * 3 // 2), PLANAR[encoding])
    else:
        raise RgbxError(f"has the encoding {encoding[:60]!r}, which is not read.")
    if order.startswith("bayer"):
        return cv2.cvtColor(pixels, BAYER[order[-4:]])
    if pixels.ndim == 2 or order == "rgb":
        return pixels
    channel_order = [2, 1, 0] if order.startswith("bgr") else [0, 1, 2]
    return cv2.merge([cv2.extractChannel(pixels, channel) for channel in channel_order])


def _rows(message: Any, kind: str, channels: int, height: int) -> np.ndarray:
    """Without their padding, in this machine's byte order."""
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    length = message.width * channels * dtype.itemsize
    step = message.step if message.step >= length else length  # some drivers give pixels, or 0
    if not length or not height or len(message.data) < step * height:
        raise RgbxError(f"has {len(message.data)} bytes for {height} rows of {step}.")
    rows = np.ascontiguousarray(message.data[: step * height].reshape(height, step)[:, :length])
    pixels = rows.view(dtype).astype(dtype.newbyteorder("="), copy=False)
    return pixels.reshape(height, -1, channels) if channels > 1 else pixels


def _without_depth_header(content: bytes) -> bytes:
    return content if content.startswith(b"\x89PNG") else content[DEPTH_HEADER.size :]


def _as_file(pixels: np.ndarray) -> tuple[str, bytes]:
    return (".png", fast_png(pixels)) if pixels.dtype in (np.uint8, np.uint16) else encode(pixels)
