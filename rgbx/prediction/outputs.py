"""Where one frame's results go, and in which form."""

import os
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rgbx.base import seals
from rgbx.base.atomic import replacing_file
from rgbx.base.errors import RgbxError
from rgbx.base.overwriting import check_replaceable

OVERLAYS, CONFIDENCE = "overlays", "confidence"
LONGEST_NAME = 240
"""Bytes. File systems take 255, and a file's name is longer while it is being written."""


@dataclass(frozen=True)
class Outputs:
    folder: Path
    overlay: bool = False
    confidence: bool = False
    overwrite: bool = False

    def files(self, name: str, overlay: bool = True) -> dict[str, Path]:
        wanted = {"mask": self.folder / f"{name}.png"}
        if self.overlay and overlay:
            wanted[OVERLAYS] = self.folder / OVERLAYS / f"{name}.jpg"
        if self.confidence:
            wanted[CONFIDENCE] = self.folder / CONFIDENCE / f"{name}.png"
        return wanted

    def video_frames(self, video: str) -> list[Path]:
        """What an earlier video of the same name has left."""
        folders = self.folder / video, self.folder / CONFIDENCE / video
        return [path for folder in folders for path in folder.glob("[0-9]" * 6 + ".png")]

    def check_free(self, targets: list[Path], inputs: Iterable[str | Path]) -> None:
        if len(set(targets)) < len(targets):
            raise RgbxError(f"The input has a subfolder called {CONFIDENCE}. Rename it.")
        taken = [target for target in targets if os.path.lexists(target)]
        protected = {os.path.realpath(path) for path in inputs} if taken else set()
        for target in taken:
            if os.path.realpath(target) in protected:
                raise RgbxError(
                    f"{target} is an input, and would be overwritten. Give another --out."
                )
        check_replaceable(self.folder, taken, self.overwrite, seals.is_sealed)


def write_image(path: Path, pixels: np.ndarray) -> None:
    """Grey or RGB, in the format of the suffix."""
    if len(os.fsencode(path.name)) > LONGEST_NAME:
        raise RgbxError(
            f"{path} has a name of more than {LONGEST_NAME} bytes. Shorten the frame's."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing_file(path) as partial:
        sealed = _sealed_png if path.suffix == ".png" else _sealed_jpeg
        partial.write_bytes(sealed(encoded(pixels, path.suffix)))


def _sealed_png(content: bytes) -> bytes:
    """In a text chunk before the last chunk. OpenCV cannot write one."""
    body, last_chunk, keyword = content[:-12], content[-12:], b"Comment\0"
    body += (len(keyword) + seals.LENGTH).to_bytes(4)
    chunk = b"tEXt" + keyword
    chunk += seals.seal_for(body + chunk)
    return body + chunk + zlib.crc32(chunk).to_bytes(4) + last_chunk


def _sealed_jpeg(content: bytes) -> bytes:
    """In a comment before the last marker."""
    body = content[:-2] + b"\xff\xfe" + (2 + seals.LENGTH).to_bytes(2)
    return body + seals.seal_for(body) + content[-2:]


def encoded(pixels: np.ndarray, suffix: str = ".png") -> bytes:
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, ordered)[1].tobytes()


def confidence_pixels(confidence: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(confidence, alpha=255)
