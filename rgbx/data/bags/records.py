"""What every bag reader yields."""

from typing import NamedTuple

from rgbx.base.errors import RgbxError

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
LARGEST_MESSAGE = 2**28
"""Bytes. An 8K frame of RGB has 100 million."""


class Record(NamedTuple):
    topic: str
    type: str
    received: int
    """By the recorder's clock, in nanoseconds."""
    content: bytes
    is_ros1: bool


def check_length(length: int) -> None:
    if length > LARGEST_MESSAGE:
        raise RgbxError(f"has a message of {length:,} bytes, and the limit is {LARGEST_MESSAGE:,}.")
