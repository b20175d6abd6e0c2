"""Frames in which the second camera had stopped, as a thermal one does behind its shutter."""

import zlib
from collections.abc import Iterator

import numpy as np

from rgbx.base.errors import some_of
from rgbx.data.readers.raw import RawFrame

MOST_NAMED = 50


def content_key(x: np.ndarray, moments: np.ndarray) -> int | None:
    """Equal for equal images, and None for a constant one."""
    count, total, squares = moments
    if (count * squares - total**2 <= 1e-12 * total**2).all():
        return None
    return hash((zlib.crc32(np.ascontiguousarray(x).data), moments.tobytes()))


class StuckSensor:
    def __init__(self) -> None:
        self._first: dict[int, RawFrame] = {}
        self._frozen: dict[str, None] = {}
        self._constant: list[str] = []

    def add(self, raw: RawFrame, key: int | None) -> None:
        if key is None:
            self._constant.append(raw.name)
            return
        first = self._first.setdefault(key, raw)
        # Two labelled frames may share one file of a slower camera.
        if (first.x or first.rgb) is not (raw.x or raw.rgb):
            self._frozen |= dict.fromkeys([first.name, raw.name])

    def notes(self, kind: str) -> Iterator[str]:
        for names, fault in ((list(self._frozen), "frozen"), (self._constant, "constant")):
            if names:
                yield (
                    f"The {kind} image is {fault} in: "
                    f"{some_of(names, MOST_NAMED)}. data.exclude leaves frames out."
                )
