"""Telling a thermal camera's radiometric JPEG from a picture."""

import io
import re

from PIL import ExifTags, Image

from rgbx.base.errors import RgbxError
from rgbx.frames.flir import SEGMENT_START, FlirImage

JPEG_START = b"\xff\xd8"
OTHER_MAKERS = re.compile(
    r"hikmicro|infiray|iray|testo|fluke|seek|guide|topdon|workswell|optris|uni-t", re.IGNORECASE
)
DRONE_MAKERS = re.compile("dji|autel", re.IGNORECASE)
"""Their other JPEGs are pictures. A radiometric one has its counts in APP3 segments."""


def flir_image(content: bytes) -> FlirImage | None:
    """For a file that has been decoded."""
    if not content.startswith(JPEG_START) or SEGMENT_START not in content:
        return None
    segments = [
        data for data in _segments(content, "APP1") if data.startswith(SEGMENT_START + b"\1")
    ]
    image = FlirImage(segments) if segments else None
    return image if image and image.has_counts else None


def refuse_other_makers(content: bytes) -> None:
    """Their visible picture is scaled anew in each frame, and their counts are undocumented."""
    if not content.startswith(JPEG_START):
        return
    maker = str(Image.open(io.BytesIO(content)).getexif().get(ExifTags.Base.Make, "")).strip("\0 ")
    if any(b"IJPEG" in data[:16] for data in _segments(content, "APP2")):
        maker = f"{maker} (InfiRay)".lstrip()
    if OTHER_MAKERS.search(maker) or (DRONE_MAKERS.search(maker) and _segments(content, "APP3")):
        raise RgbxError(
            f"is a radiometric JPEG from {maker[:40]}, and rgbx reads only FLIR's. Convert it to a "
            "TIFF of temperatures with its maker's tool. To train on its visible picture, set "
            "data.jpeg_as_picture to true."
        )


def _segments(content: bytes, marker: str) -> list[bytes]:
    listed = getattr(Image.open(io.BytesIO(content)), "applist", [])
    return [data for name, data in listed if name == marker]
