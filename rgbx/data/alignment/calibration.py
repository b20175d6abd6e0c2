"""A user's calibration to two lenses and the homography between them."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from pydantic import ValidationError

from rgbx.base.errors import RgbxError
from rgbx.data.alignment.calibration_files import numbers, read_entries
from rgbx.data.settings import CalibrationSettings
from rgbx.frames.files import File, Files
from rgbx.frames.lenses import Lens, Lenses, resizing
from rgbx.frames.opening import naming_file
from rgbx.frames.preprocessing import Size
from rgbx.frames.sensor import ASPECT_TOLERANCE

MODELS = {"plumb_bob": False, "rational_polynomial": False, "equidistant": True, "fisheye": True}
"""Whether each is OpenCV's fisheye model."""
FARTHEST_CENTRE = 0.2
"""From the image's middle to the principal point, as a share of its sides."""


class Rig(NamedTuple):
    lenses: Lenses
    homography: np.ndarray


def calibrated_rig(
    settings: CalibrationSettings, files: Files, rgb_size: Size, x_size: Size
) -> Rig:
    """With one camera's file alone, the two are taken to show the same view."""
    sizes = {"rgb": rgb_size, "x": x_size}
    if bool(settings.stereo) == bool(settings.rgb or settings.x):
        raise RgbxError("In data.calibration give stereo, or else rgb, x or both.")
    lenses, motion = (_stereo if settings.stereo else _single_cameras)(settings, files, sizes)
    if not (lenses.rgb and lenses.x):
        return Rig(lenses, resizing(x_size, rgb_size))
    on_plane = motion[:3, :3].copy()
    if settings.distance:
        on_plane[:, 2] += motion[:3, 3] / settings.distance
    homography = lenses.rgb.camera_matrix @ np.linalg.pinv(lenses.x.camera_matrix @ on_plane)
    return Rig(lenses, homography / homography[2, 2])


def _single_cameras(
    settings: CalibrationSettings, files: Files, sizes: dict[str, Size]
) -> tuple[Lenses, np.ndarray]:
    """The lenses, and the 4x4 motion from the RGB camera's frame to the other's."""
    lenses, to_rectified = {}, {"rgb": np.eye(4), "x": np.eye(4)}
    for camera, path in (("rgb", settings.rgb), ("x", settings.x)):
        if path:
            file = _file(files, path)
            with naming_file(file.name):
                entries = read_entries(file)
                lenses[camera] = _lens(entries, "", sizes[camera])
                if {"rotation", "projection"} <= entries.keys():
                    rotation, projection = (
                        numbers(entries, "rotation", 9),
                        numbers(entries, "projection", 12),
                    )
                    if rotation.any() and projection[0] and projection[5]:
                        to_rectified[camera][:3, :3] = rotation.reshape(3, 3)
                        to_rectified[camera][:2, 3] = -projection[[3, 7]] / projection[[0, 5]]
    return Lenses(**lenses), np.linalg.pinv(to_rectified["x"]) @ to_rectified["rgb"]


def _stereo(
    settings: CalibrationSettings, files: Files, sizes: dict[str, Size]
) -> tuple[Lenses, np.ndarray]:
    entries: dict[str, Any] = {}
    for path in [settings.stereo] if isinstance(settings.stereo, str) else settings.stereo or []:
        file = _file(files, path)
        with naming_file(file.name):
            entries |= read_entries(file)
    for side in ("width", "height"):  # it would be only one camera's
        entries.pop(side, None)
    with naming_file(file.name):
        first = settings.first or _first_camera(entries, sizes)
        places = {"rgb": "1", "x": "2"} if first == "rgb" else {"x": "1", "rgb": "2"}
        lenses = {
            camera: _lens(entries, camera if f"matrix{camera}" in entries else place, sizes[camera])
            for camera, place in places.items()
        }
        rotation, motion = numbers(entries, "rotation"), np.eye(4)
        is_vector = rotation.size == 3
        motion[:3, :3] = (
            cv2.Rodrigues(rotation)[0]
            if is_vector
            else numbers(entries, "rotation", 9).reshape(3, 3)
        )
        motion[:3, 3] = numbers(entries, "translation", 3)
    return Lenses(**lenses), motion if first == "rgb" else np.linalg.pinv(motion)


def _first_camera(entries: dict[str, Any], sizes: dict[str, Size]) -> str:
    if "matrix1" in entries:
        matrix = numbers(entries, "matrix1", 9).reshape(3, 3)
        fitting = [camera for camera, size in sizes.items() if _is_centred(matrix, size)]
        if len(fitting) == 1:
            return fitting[0]
    raise RgbxError(
        "does not tell which camera is its first. Set data.calibration.first to rgb or x."
    )


def _lens(entries: dict[str, Any], camera: str, size: Size) -> Lens:
    matrix = numbers(entries, f"matrix{camera}", 9).reshape(3, 3)
    distortion = numbers(entries, f"distortion{camera}").tolist() or [0] * 4
    model = entries.get(f"model{camera}", entries.get("model")) or "plumb_bob"
    fisheye = True if isinstance(model, int | float) else MODELS.get(str(model))
    if fisheye is None:
        raise RgbxError(f"has the model {str(model)[:40]!r}. These are read: {', '.join(MODELS)}.")
    if "width" in entries and "height" in entries:
        height, width = (max(1, int(numbers(entries, side, 1)[0])) for side in ("height", "width"))
        if abs(height * size[1] / (width * size[0]) - 1) > ASPECT_TOLERANCE:
            raise RgbxError(
                f"is for frames of {height}x{width}, and these are {size[0]}x{size[1]}."
            )
        matrix = resizing((height, width), size) @ matrix
    if matrix[0, 0] > 0 and not _is_centred(matrix, size):
        raise RgbxError(
            f"has its principal point at {matrix[0, 2]:.0f}, {matrix[1, 2]:.0f}, far from the "
            f"middle of frames of {size[0]}x{size[1]}. It is for another camera or resolution."
        )
    if fisheye and not any(distortion[4:]):
        distortion = distortion[:4]
    try:
        return Lens(camera_matrix=matrix.tolist(), distortion=distortion, fisheye=fisheye)
    except ValidationError as error:
        raise RgbxError(f"is not valid. {error.errors()[0]['msg'].partition(', ')[2]}") from None


def _is_centred(matrix: np.ndarray, size: Size) -> bool:
    return bool(np.abs(matrix[:2, 2] / size[::-1] - 0.5).max() <= FARTHEST_CENTRE)


def _file(files: Files, path: str) -> File:
    """Inside the data, DVC sees a change to it."""
    wanted = path.replace("\\", "/").removeprefix("./")
    found = [
        file for key, file in files.items() if f"/{key}".endswith(f"/{wanted}") or file.name == path
    ]
    if wanted in files or len(found) == 1:
        return files.get(wanted) or found[0]
    raise RgbxError(
        f"data.calibration: the data holds {len(found) or 'no'} files called {path}. "
        "Copy the file into the data's folder, and give its path below that."
    )
