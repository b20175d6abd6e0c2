"""`rgbx align`: from a data set's files to its homography, and a picture of before and after."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from rgbx.base.errors import DataError, Problem, RgbxError
from rgbx.base.parallel import ordered_map
from rgbx.base.sampling import even_sample
from rgbx.data.alignment.edges import Pair, grey_pair
from rgbx.data.alignment.estimate import estimate
from rgbx.data.checks.frame import in_common_unit
from rgbx.data.detection.sensor import detect_sensor
from rgbx.data.readers.catalogue import read_dataset
from rgbx.data.readers.raw import RawFrame, RawPair
from rgbx.data.settings import DataSettings
from rgbx.frames.decoding import rgb_pixels
from rgbx.frames.lenses import Lens, mean_distance, resizing
from rgbx.frames.opening import FileError, naming_file, open_pair
from rgbx.frames.pairs import fourth_channel, upright
from rgbx.frames.preprocessing import Size, resize
from rgbx.frames.sensor import Sensor, x_pixels

FRAMES = 24
LONGEST_SIDE, SMALLEST_SIDE = 640, 32


class Sample(NamedTuple):
    name: str
    rgb: np.ndarray
    """Shrunk for showing."""
    x: np.ndarray
    sizes: tuple[Size, Size]
    pair: Pair
    """As pinholes would have taken them."""


class Alignment(NamedTuple):
    before: Sensor
    after: Sensor
    moved: float
    """Mean RGB pixels between the two."""
    spread: float | None
    doubt: str | None
    samples: list[Sample]


def find_alignment(path: Path, settings: DataSettings) -> Alignment:
    """Labels are not needed."""
    data = read_dataset(path, settings.model_copy(update={"val_fraction": 0, "test_fraction": 0}))
    if not (pairs := data.pairs()):
        raise DataError(data.problems or [Problem(str(path), "holds no pairs.")])
    sensor = detect_sensor(data, settings)
    chosen = even_sample(pairs, FRAMES)
    results = list(ordered_map(lambda pair: _sample(pair, sensor, settings), chosen))
    samples = [result for result in results if isinstance(result, Sample)]
    if not samples:
        raise DataError(result for result in results if isinstance(result, Problem))
    rgb_size, x_size = sizes = Counter(sample.sizes for sample in samples).most_common(1)[0][0]
    samples = [sample for sample in samples if sample.sizes == sizes]
    to_rgb = resizing(samples[0].pair.rgb.shape, rgb_size)
    from_x = resizing(x_size, samples[0].pair.x.shape)
    before = np.array(sensor.homography or _centred(x_size, rgb_size))
    start = np.linalg.inv(to_rgb) @ before @ np.linalg.inv(from_x)
    found = estimate([sample.pair for sample in samples], start)
    after = to_rgb @ found.homography @ from_x
    return Alignment(
        before=_with_homography(sensor, before),
        after=_with_homography(sensor, after),
        moved=mean_distance(before, after, rgb_size),
        spread=found.spread and found.spread * to_rgb[0, 0],
        doubt=found.doubt,
        samples=samples,
    )


def _sample(pair: RawFrame | RawPair, sensor: Sensor, settings: DataSettings) -> Sample | Problem:
    try:
        colour, second = open_pair(pair.rgb, pair.x, settings.is_radiometric(sensor.kind))
        if second:
            colour, second = upright(colour, second), upright(second, colour)
        with naming_file(colour.name):
            rgb = rgb_pixels(colour.picture)
        with naming_file((second or colour).name):
            second = second and in_common_unit(second, pair.name, sensor, settings)
            x = x_pixels(second.picture, sensor.kind) if second else fourth_channel(colour.picture)
            if min(*rgb.shape[:2], *x.shape[:2]) < SMALLEST_SIDE:
                raise RgbxError(f"or its partner has a side of under {SMALLEST_SIDE} pixels.")
    except FileError as error:
        return error.problem
    readings = np.atleast_3d(sensor.readings(x))
    grey = grey_pair(rgb, readings, sensor.kind == "depth", LONGEST_SIDE)
    if lenses := sensor.lenses:
        grey = Pair(_straightened(grey.rgb, lenses.rgb, rgb), _straightened(grey.x, lenses.x, x))
    return Sample(pair.name, resize(rgb, grey.rgb.shape), x, (rgb.shape[:2], x.shape[:2]), grey)


def _straightened(image: np.ndarray, lens: Lens | None, original: np.ndarray) -> np.ndarray:
    if not lens:
        return image
    matrix = resizing(original.shape[:2], image.shape) @ lens.camera_matrix
    maps = cv2.fisheye.initUndistortRectifyMap if lens.fisheye else cv2.initUndistortRectifyMap
    places = maps(
        matrix, np.array(lens.distortion), np.eye(3), matrix, image.shape[::-1], cv2.CV_32FC1
    )
    return cv2.remap(image, *places, cv2.INTER_LINEAR, borderValue=np.nan)


def _centred(size: Size, onto: Size) -> np.ndarray:
    """Both cameras' pixels are taken to be square, and their widths to show the same."""
    zoom = onto[1] / size[1]
    down, across = (np.subtract(onto, 1) - zoom * np.subtract(size, 1)) / 2
    return np.array([[zoom, 0, across], [0, zoom, down], [0, 0, 1]])


def _with_homography(sensor: Sensor, homography: np.ndarray) -> Sensor:
    rounded = [
        [float(f"{round(value, 8):.6g}") + 0 for value in row]
        for row in homography / homography[2, 2]
    ]
    return sensor.model_copy(update={"homography": rounded})
