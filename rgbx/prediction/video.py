"""Reading videos at their full precision, and writing one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from rgbx.base import seals
from rgbx.base.atomic import replacing_file
from rgbx.base.errors import RgbxError
from rgbx.frames.decoding import check_size
from rgbx.frames.pairs import naming_file

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".nut")
# A playlist under a video's name could otherwise point to other files and machines.
FORMATS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,nut", "protocol_whitelist": "file"}
GREY_FORMATS = ("gray", "gray10le", "gray12le", "gray16le", "gray16be", "grayf32le")
GREY_TOLERANCE = 3
"""The mean gap between channels that compression may give a grey video."""


class Video:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as (container, stream):
            check_size(stream.height, stream.width)
            self.rate: Fraction = stream.guessed_rate or stream.average_rate or Fraction(25)
            packets = container.demux(stream)
            self.length = sum(packet.size > 0 and not packet.is_discard for packet in packets)
            if not self.length:
                raise RgbxError("holds no frames.")

    def frames(self) -> Iterator[av.VideoFrame]:
        """All of them or an error, since a skipped one would shift every later pair."""
        count = 0
        with self._opened() as (container, stream):
            for frame in container.decode(stream):
                count += not frame.is_corrupt
                if frame.is_corrupt or count > self.length:
                    break
                yield frame
            if count != self.length:
                raise RgbxError(f"is damaged: {count} of its {self.length} frames can be read.")

    @contextmanager
    def _opened(self) -> Iterator[tuple[av.container.InputContainer, av.VideoStream]]:
        with naming_file(str(self.path)):
            try:
                with av.open(f"file:{self.path}", container_options=FORMATS) as container:
                    if not container.streams.video:
                        raise RgbxError("holds no video.")
                    yield container, container.streams.video[0]
            except av.FFmpegError as error:
                raise RgbxError(f"cannot be read as a video ({error.strerror}).") from None


def colour_pixels(frame: av.VideoFrame) -> np.ndarray:
    has_fourth = any(component.is_alpha for component in frame.format.components)
    return _upright(frame, frame.to_ndarray(format="rgba" if has_fourth else "rgb24"))


def sensor_pixels(frame: av.VideoFrame) -> np.ndarray:
    """One channel if the video is grey. Values of more than 8 bits are never rescaled."""
    if frame.format.name in GREY_FORMATS:
        return _upright(frame, frame.to_ndarray())
    if frame.format.components[0].bits > 8:
        raise RgbxError(
            f"is {frame.format.name}, which does not keep a sensor's values. Save more than 8 bits "
            "as a grey video, such as FFV1 in gray16le."
        )
    pixels: np.ndarray = frame.to_ndarray(format="rgb24")
    if np.ptp(pixels[::8, ::8], axis=-1).mean() <= GREY_TOLERANCE:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    return _upright(frame, pixels)


def _upright(frame: av.VideoFrame, pixels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


@contextmanager
def writing_video(path: Path, rate: Fraction) -> Iterator[Callable[[np.ndarray], None]]:
    """Yield a function that appends an RGB frame to an H.264 file."""
    with replacing_file(path) as partial:
        with _encoding(partial, rate) as append:
            yield append
        seals.append_seal(partial, (8 + seals.LENGTH).to_bytes(4) + b"free")


@contextmanager
def _encoding(path: Path, rate: Fraction) -> Iterator[Callable[[np.ndarray], None]]:
    with av.open(f"file:{path}", "w", "mp4") as container:
        stream = container.add_stream(
            "libx264", rate.limit_denominator(1001), {"preset": "veryfast"}
        )

        def append(pixels: np.ndarray) -> None:
            # Players need even sides.
            height, width = pixels.shape[:2]
            even: np.ndarray = cv2.copyMakeBorder(
                pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE
            )
            if not stream.codec_context.is_open:
                stream.height, stream.width = even.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, "rgb24")))

        yield append
        container.mux(stream.encode())
