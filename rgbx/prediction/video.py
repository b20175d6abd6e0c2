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
from rgbx.frames.opening import naming_file
from rgbx.frames.pairing.by_time import SECOND

SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".nut")
# A playlist under a video's name could otherwise point to other files and machines.
FORMATS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,nut", "protocol_whitelist": "file"}
GREY_FORMATS = ("gray", "gray10le", "gray12le", "gray16le", "gray16be", "grayf32le")
OWN_CLOCK_FORMATS = ("mpeg", "mpegts")
"""Their first frame has any time."""
MISSING_FRAMES = 5
"""By so many, and by a quarter of a second, a whole video may fall short of its header."""


class Video:
    """Times are nanoseconds."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened("cannot be read as a video") as (container, stream):
            check_size(stream.height, stream.width)
            self.rate: Fraction = stream.guessed_rate or stream.average_rate or Fraction(25)
            step = round(SECOND / self.rate)
            self.stated_end = _stated_end(container, stream)
            times, last = _packet_times(container, stream, step)
            if not times:
                raise RgbxError("holds no frames.")
            has_own_clock = container.format.name in OWN_CLOCK_FORMATS
        self.times = [time - times[0] for time in times] if has_own_clock else times
        self.end = self.times[-1] + step
        self.is_cut = self.stated_end - last > max(MISSING_FRAMES * step, SECOND // 4)

    def frames(self) -> Iterator[av.VideoFrame]:
        """One for each of `times` or an error, since a skipped one would shift every later pair."""
        count, length = 0, len(self.times)
        with self._opened("is damaged or cut short") as (container, stream):
            for frame in container.decode(stream):
                count += not frame.is_corrupt
                if frame.is_corrupt or count > length:
                    break
                yield frame
            if count != length:
                raise RgbxError(f"is damaged: {count} of its {length} frames can be read.")

    @contextmanager
    def _opened(self, fault: str) -> Iterator[tuple[av.container.InputContainer, av.VideoStream]]:
        with naming_file(str(self.path)):
            try:
                with av.open(f"file:{self.path}", container_options=FORMATS) as container:
                    if not container.streams.video:
                        raise RgbxError("holds no video.")
                    yield container, container.streams.video[0]
            except av.FFmpegError as error:
                raise RgbxError(f"{fault} ({error.strerror}).") from None


def _packet_times(
    container: av.container.InputContainer, stream: av.VideoStream, step: int
) -> tuple[list[int], int]:
    """The frames' in the order of showing, and the end of all streams, sound included."""
    times: list[int] = []
    last = 0
    for packet in container.demux():
        if not packet.size or packet.is_discard:
            continue
        # AVI keeps only the order of decoding, and MPEG's streams not every frame's time.
        ticks = packet.dts if container.format.name == "avi" else packet.pts
        is_frame = packet.stream.index == stream.index
        if ticks is not None and packet.time_base:
            time = round(ticks * packet.time_base * SECOND)
            last = max(last, time + round((packet.duration or 0) * packet.time_base * SECOND))
            times += [time] if is_frame else []
        elif is_frame:
            times.append(-1)
    if -1 in times:
        times = [position * step for position in range(len(times))]
    elif container.format.name == "avi" and 0 < (delay := stream.codec_context.reorder_depth) < len(
        times
    ):
        # Decoding runs so many frames ahead of showing, and so does a gap.
        later = [*times[delay:], *(times[-1] + step * (count + 1) for count in range(delay))]
        times = [time - later[0] + times[0] for time in later]
    return sorted(times), max(last, *times, 0)


def _stated_end(container: av.container.InputContainer, stream: av.VideoStream) -> int:
    """0 if the header does not tell."""
    if container.format.name == "avi" and stream.time_base:
        return round(stream.frames * stream.time_base * SECOND)
    if container.format.name in OWN_CLOCK_FORMATS:
        return 0
    return (container.duration or 0) * SECOND // av.time_base


def colour_pixels(frame: av.VideoFrame) -> np.ndarray:
    has_fourth = any(component.is_alpha for component in frame.format.components)
    return _upright(frame, frame.to_ndarray(format="rgba" if has_fourth else "rgb24"))


def sensor_pixels(frame: av.VideoFrame) -> np.ndarray:
    """Values of more than 8 bits are never rescaled."""
    if frame.format.name in GREY_FORMATS:
        return _upright(frame, frame.to_ndarray())
    if frame.format.components[0].bits > 8:
        raise RgbxError(
            f"is {frame.format.name}, which does not keep a sensor's values. Save more than 8 bits "
            "as a grey video, such as FFV1 in gray16le."
        )
    return _upright(frame, frame.to_ndarray(format="rgb24"))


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
