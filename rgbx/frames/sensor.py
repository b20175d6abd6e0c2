"""The second image: what its numbers mean, and where its pixels lie."""

from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import AfterValidator, Field

from rgbx.base.errors import RgbxError
from rgbx.base.schema import Schema, is_unset
from rgbx.frames.decoding import DecodedImage, single_channel
from rgbx.frames.lenses import Lenses, Matrix
from rgbx.frames.units import KELVINS, DepthUnit, TemperatureUnit, Unit, millimetres

Kind = Literal["thermal", "depth", "hha"]
SUNRGBD_REACH_MM = 8000
ASPECT_TOLERANCE = 0.01
# What drivers write for "no reading", besides zero and NaN.
NO_RETURNS = (65535, 65.535)
"""In depth of any type. The second is the first, divided into metres."""
NO_RETURN_TOLERANCE = 1e-4
NO_DATA_BELOW, NO_DATA_ABOVE = -999, 1e30
USUAL_TINT, GREATEST_TINT = 3, 16
"""The gap between channels that compression gives a grey picture."""


def _invertible(matrix: list[list[float]]) -> list[list[float]]:
    if np.linalg.matrix_rank(np.array(matrix)) < 3:
        raise RgbxError("A homography must be invertible.")
    return matrix


Homography = Annotated[Matrix, AfterValidator(_invertible)]


class Sensor(Schema):
    kind: Kind
    dtype: Literal["uint8", "uint16", "float32"]
    unit: DepthUnit | None
    """None for values on a scale of their own: thermal, HHA and 8-bit depth."""
    zero_is_missing: bool
    homography: Homography | None
    """Maps (x, y, 1) in pixels of the second image to pixels of the RGB image."""
    homography_sizes: list[list[int]] | None = None
    """The height and width of the RGB image, and of the second, for which it holds."""
    lenses: Lenses | None = Field(None, exclude_if=is_unset)
    temperature_unit: TemperatureUnit | None = Field(None, exclude_if=is_unset)
    swap_bytes: bool = Field(False, exclude_if=is_unset)

    @property
    def stored_unit(self) -> DepthUnit | TemperatureUnit | None:
        return self.unit or self.temperature_unit

    def converts_from(self, unit: Unit) -> bool:
        return bool(self.temperature_unit if unit in KELVINS else self.unit)

    @property
    def radiometric(self) -> bool:
        return self.kind == "thermal" and self.dtype != "uint8"

    @property
    def channels(self) -> int:
        return 3 if self.kind == "hha" else 1

    def readings(self, raw: np.ndarray) -> np.ndarray:
        """Stored values to float32 of the same shape: depth in mm, and NaN for no reading."""
        if self.swap_bytes:
            raw = raw.astype(np.uint16, copy=False).byteswap()
        if self.unit == "sunrgbd":
            raw = np.minimum((raw >> 3) | (raw << 13), SUNRGBD_REACH_MM)
        values = raw.astype(np.float32)
        if raw.dtype.kind == "f":
            values[(values <= NO_DATA_BELOW) | (values >= NO_DATA_ABOVE)] = np.nan
            for no_return in NO_RETURNS if self.unit else ():
                values[np.abs(values - no_return) < NO_RETURN_TOLERANCE] = np.nan
        elif self.unit:  # integers need no tolerance, which costs several passes
            values[values == NO_RETURNS[0]] = np.nan
        if millimetres(self.unit) != 1:
            values *= millimetres(self.unit)
        if self.zero_is_missing:
            values[values <= 0 if self.kind == "depth" else values == 0] = np.nan
        return values

    def check_fit(self, rgb_size: tuple[int, ...], x_size: tuple[int, ...]) -> None:
        """Refuse a second image that cannot be brought onto the RGB image by resizing."""
        sizes = [list(rgb_size[:2]), list(x_size[:2])]
        if self.homography_sizes not in (None, sizes):
            given, wanted = (
                " and ".join(f"{height}x{width}" for height, width in reversed(pair))
                for pair in (sizes, self.homography_sizes or [])
            )
            raise RgbxError(
                f"and its RGB image are {given}, but the homography is for {wanted}. "
                "Give every frame at those sizes."
            )
        stretch = (rgb_size[0] / x_size[0]) / (rgb_size[1] / x_size[1])
        if self.homography is None and abs(stretch - 1) > ASPECT_TOLERANCE:
            raise RgbxError(
                f"is {x_size[0]}x{x_size[1]} and its RGB image {rgb_size[0]}x{rgb_size[1]} "
                "(height x width), which is another aspect ratio. "
                "Set data.homography to map one onto the other; `rgbx align` finds it."
            )


def x_pixels(picture: DecodedImage, kind: Kind) -> np.ndarray:
    """(H, W) as stored, or (H, W, 3) for HHA."""
    pixels = picture.colours()
    if kind == "hha":
        if pixels.ndim == 2 or pixels.shape[2] < 3:
            raise RgbxError("has one channel. Give HHA images with their three.")
        return np.ascontiguousarray(pixels[..., :3])
    grey = single_channel(pixels)
    if grey is None and pixels.dtype == np.uint8:
        colours = np.ascontiguousarray(pixels[..., :3])
        tint = np.ptp(colours[::4, ::4], axis=-1)
        if tint.mean() <= USUAL_TINT and np.mean(tint > GREATEST_TINT) < 0.002:
            return cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)
    if grey is None:
        raise RgbxError(
            f"is in colour, not one channel of {kind}. Export the sensor's values without a "
            "colour map, and check that RGB and second image are not swapped."
        )
    return grey
