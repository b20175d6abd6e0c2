"""FLIR's radiometric JPEGs, which hold counts, their calibration and often a photograph."""

import math
import struct
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rgbx.base.errors import RgbxError
from rgbx.frames.decoding import check_size, decode
from rgbx.frames.units import ZERO_CELSIUS

SEGMENT_START = b"FLIR\0"
COUNTS, PHOTOGRAPH, CAMERA = 0x01, 0x0E, 0x20
RECORD_HEADER = 32
CAMERA_LAYOUT = "32x 6f 4x f 24x 3f 12x 5f 644x i f"
"""Where the fields of `Calibration` lie in the camera's record."""


class Calibration(NamedTuple):
    """Temperatures are in kelvins, and the distance in metres."""

    emissivity: float
    distance: float
    reflected: float
    air: float
    window: float
    window_transmission: float
    humidity: float
    r1: float
    b: float
    f: float
    alpha1: float
    alpha2: float
    beta1: float
    beta2: float
    mix: float
    o: int
    r2: float

    def counts_of(self, kelvins: float) -> float:
        """Planck's law, for a black body."""
        return self.r1 / (self.r2 * (math.exp(self.b / kelvins) - self.f)) - self.o

    def air_transmission(self, metres: float) -> float:
        celsius = self.air - ZERO_CELSIUS
        saturation = math.exp(np.polyval([6.8455e-7, -2.7816e-4, 0.06939, 1.5587], celsius))
        share = self.humidity / 100 if self.humidity > 2 else self.humidity
        water, path = math.sqrt(share * saturation), math.sqrt(metres)
        first = math.exp(-path * (self.alpha1 + self.beta1 * water))
        second = math.exp(-path * (self.alpha2 + self.beta2 * water))
        return self.mix * first + (1 - self.mix) * second

    def celsius(self, counts: np.ndarray) -> np.ndarray:
        """From the camera to the object, what each layer adds is taken off: air, window, air."""
        air = self.air_transmission(self.distance / 2), self.air
        own = counts.astype(np.float64)
        for passed, kelvins in (
            air,
            (self.window_transmission, self.window),
            air,
            (self.emissivity, self.reflected),
        ):
            if passed != 1:
                own = (own - (1 - passed) * self.counts_of(kelvins)) / passed
        with np.errstate(all="ignore"):  # a count below the calibration's range is no reading
            return self.b / np.log(self.r1 / (self.r2 * (own + self.o)) + self.f) - ZERO_CELSIUS


class FlirImage:
    def __init__(self, segments: Iterable[bytes]) -> None:
        """Of the JPEG's APP1 segments that start with SEGMENT_START."""
        content = b"".join(segment[8:] for segment in segments)
        try:
            order = ">" if 100 <= int.from_bytes(content[20:24]) < 200 else "<"
            start, count = struct.unpack_from(f"{order}2I", content, 24)
            entries = struct.iter_unpack(f"{order}H10x2I12x", content[start : start + 32 * count])
            self._records = {
                kind: memoryview(content)[at : at + length] for kind, at, length in [*entries][::-1]
            }
        except struct.error:
            raise _damaged() from None

    @property
    def has_counts(self) -> bool:
        return COUNTS in self._records

    def photograph(self) -> bytes | None:
        record = self._records.get(PHOTOGRAPH)
        return bytes(record[RECORD_HEADER:]) if record else None

    def celsius(self) -> np.ndarray:
        """(H, W) float32."""
        try:
            camera = self._records[CAMERA]
            values = struct.unpack_from(_byte_order(camera) + CAMERA_LAYOUT, camera)
            return Calibration(*values).celsius(self._counts()).astype(np.float32)
        except (KeyError, IndexError, ArithmeticError, ValueError, struct.error):
            raise _damaged() from None

    def _counts(self) -> np.ndarray:
        record = self._records[COUNTS]
        order, content = _byte_order(record), bytes(record[RECORD_HEADER:])
        width, height = struct.unpack_from(f"{order}2H", record, 2)
        check_size(height, width)
        if not content.startswith(b"\x89PNG"):
            return np.frombuffer(content, f"{order}u2").reshape(height, width)
        # Most cameras put their own byte order into the PNG, and some the format's.
        counts = decode(content).pixels.reshape(height, width)
        return min(
            counts.byteswap(), counts, key=lambda one: np.abs(np.diff(one.astype(int))).sum()
        )


def _byte_order(record: memoryview) -> str:
    """Each record starts with a small number."""
    return "<" if record[0] else ">"


def _damaged() -> RgbxError:
    return RgbxError("is a FLIR radiometric JPEG whose data is damaged. Copy the file again.")
