"""Lens distortion, as OpenCV and ROS describe it."""

from functools import lru_cache
from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import Field, model_validator

from rgbx.base.errors import RgbxError
from rgbx.base.schema import Schema

_Three = Field(min_length=3, max_length=3)
Matrix = Annotated[list[Annotated[list[float], _Three]], _Three]
GRID_NODES = 129
"""Along each side. Between them, distortion is linear to a few hundredths of a pixel."""
OUTSIDE = -1e4


class Lens(Schema):
    camera_matrix: Matrix
    distortion: list[float]
    fisheye: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(self.distortion) not in ((4,) if self.fisheye else (4, 5, 8, 12, 14)):
            raise RgbxError(f"No lens model has {len(self.distortion)} distortion coefficients.")
        if min(self.camera_matrix[0][0], self.camera_matrix[1][1]) <= 0:
            raise RgbxError("The camera matrix has no focal length: the camera is not calibrated.")
        return self

    def undistort(self, pixels: np.ndarray) -> np.ndarray:
        """(N, 2) pixels to where a pinhole with the same camera matrix would put them."""
        matrix, distortion = np.array(self.camera_matrix), np.array(self.distortion)
        if self.fisheye:
            return cv2.fisheye.undistortPoints(pixels[:, None], matrix, distortion, P=matrix)[:, 0]
        ideal = pixels
        for _ in range(30):  # OpenCV stops after five rounds, and its way to ask for more varies
            ideal = ideal + (pixels - self._project(self._rays(ideal)))
        return ideal

    def distort(self, pixels: np.ndarray) -> np.ndarray:
        """The reverse. Far off the axis the polynomial folds back, and the result is OUTSIDE."""
        rays = self._rays(pixels)
        radii = np.tan(np.linspace(0, 1.55, 500))
        reached = self._project(np.stack([radii, 0 * radii], 1))[:, 0]
        widest = radii[np.append(np.diff(reached) <= 0, True).argmax()]
        inside = np.linalg.norm(rays, axis=1, keepdims=True) <= widest
        return np.where(inside, self._project(rays), OUTSIDE)

    def _rays(self, pixels: np.ndarray) -> np.ndarray:
        return transform(np.linalg.inv(self.camera_matrix), pixels)

    def _project(self, rays: np.ndarray) -> np.ndarray:
        matrix, distortion, still = (
            np.array(self.camera_matrix),
            np.array(self.distortion),
            np.zeros(3),
        )
        if self.fisheye:
            return cv2.fisheye.distortPoints(rays[:, None], matrix, distortion)[:, 0]
        points = np.insert(rays, 2, 1, axis=1)
        return cv2.projectPoints(points, still, still, matrix, distortion)[0][:, 0]


class Lenses(Schema):
    """With them, a homography is between the two images as pinholes would have taken them."""

    rgb: Lens | None = None
    x: Lens | None = None

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    def grid(
        self, homography: np.ndarray | list[list[float]], rgb_size: tuple[int, int]
    ) -> np.ndarray:
        """(nodes, nodes, 2): the places in the second image of RGB pixels from corner to corner."""
        rows, columns = (np.linspace(0, side - 1, GRID_NODES) for side in rgb_size)
        pixels = np.stack(np.meshgrid(columns, rows), -1).reshape(-1, 2)
        pixels = transform(
            np.linalg.inv(homography), self.rgb.undistort(pixels) if self.rgb else pixels
        )
        pixels = self.x.distort(pixels) if self.x else pixels
        pixels = np.nan_to_num(pixels, nan=OUTSIDE).clip(OUTSIDE, -4 * OUTSIDE)
        return pixels.reshape(GRID_NODES, GRID_NODES, 2)


def transform(homography: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Of (N, 2) x and y."""
    return cv2.perspectiveTransform(pixels[None].astype(np.float64), homography)[0]


def mean_distance(first: np.ndarray, second: np.ndarray, rgb_size: tuple[int, ...]) -> float:
    """Over the RGB image and in its pixels, between where two homographies put the same point."""
    rows, columns = (np.linspace(0, side - 1, 9) for side in rgb_size)
    pixels = np.stack(np.meshgrid(columns, rows), -1).reshape(-1, 2)
    moved = transform(second @ np.linalg.pinv(first), pixels)
    return float(np.linalg.norm(moved - pixels, axis=1).mean())


def resizing(size: tuple[int, int], onto: tuple[int, int]) -> np.ndarray:
    """The homography that only resizes. A pixel's centre has whole coordinates."""
    down, across = np.divide(onto, size)
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def warp(
    image: np.ndarray, homography: list[list[float]], lenses: Lenses | None, onto: tuple[int, int]
) -> np.ndarray:
    """The second image on the grid of an RGB image of the size `onto`, and zero beyond its edge."""
    if not lenses:
        return cv2.warpPerspective(image, np.array(homography), onto[::-1])
    columns, rows = _places(lenses, tuple(map(tuple, homography)), onto)
    return cv2.remap(image, columns, rows, cv2.INTER_LINEAR)


@lru_cache(4)
def _places(
    lenses: Lenses, homography: tuple[tuple[float, ...], ...], size: tuple[int, int]
) -> list[np.ndarray]:
    grid, nodes = lenses.grid(np.array(homography), size), np.arange(GRID_NODES)
    down, across = (
        np.maximum(0, 1 - np.abs(np.linspace(0, nodes[-1], side)[:, None] - nodes)) for side in size
    )
    return [(down @ grid[..., axis] @ across.T).astype(np.float32) for axis in (0, 1)]
