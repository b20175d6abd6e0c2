"""Small raw data sets, and reading them back through the shards."""

import zlib
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from rgbx.base.errors import DataError
from rgbx.data.detection.settings import detect_settings
from rgbx.data.prepare import prepare
from rgbx.data.settings import DataSettings
from rgbx.data.shards import ShardReader

SIZE = (18, 24)


def pixels(name, x_dtype=np.uint8, size=SIZE):
    """RGB, a second image and a label of 0 to 3, all particular to the name."""
    random = np.random.default_rng(zlib.crc32(name.encode(errors="surrogateescape")))
    x = {
        np.uint8: random.integers(1, 256, size),
        np.uint16: random.integers(7000, 9000, size),
        np.float32: random.uniform(1, 5, size),
    }[x_dtype]
    rgb = random.integers(256, size=(*size, 3), dtype=np.uint8)
    return rgb, x.astype(x_dtype), random.integers(4, size=size, dtype=np.uint8)


def save(path, array, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(array, Image.Image):
        array.save(path, **options)
    elif path.suffix == ".npy":
        np.save(path, array)
    elif array.dtype == np.uint16 and array.ndim == 3:
        path.write_bytes(cv2.imencode(path.suffix, array[..., ::-1])[1])
    else:
        Image.fromarray(array).save(path, **options)


def with_palette(indices):
    image = Image.fromarray(indices)
    image.putpalette(bytes(np.random.default_rng(0).integers(256, size=768, dtype=np.uint8)))
    return image


def write_own(root, names=("a", "b", "c"), x_folder="thermal", x_dtype=np.uint8):
    for name in names:
        for folder, array in zip(("rgb", x_folder, "labels"), pixels(name, x_dtype), strict=True):
            suffix = ".npy" if array.dtype == np.float32 else ".png"
            save(root / folder / f"{name}{suffix}", array)
    return root


def settings_for(root, **given):
    written = {"path": str(root), "val_fraction": 0, **given}
    return DataSettings(**written | detect_settings(root, DataSettings(**written)))


def prepared(root, **given):
    """The manifest, and each split's frames by name."""
    out = Path(f"{root}-shards")
    manifest = prepare(root, out, settings_for(root, **given))
    readers = {split: ShardReader(out, split) for split in manifest.splits}
    return manifest, {
        split: {frame.name: frame for frame in reader} for split, reader in readers.items()
    }


def problems(root, **given):
    """Each problem's message, by its file's path below `root`."""
    with pytest.raises(DataError) as caught:
        prepared(root, **given)
    return {str(Path(p.file).relative_to(root)): p.message for p in caught.value.problems}


def assert_frame(frame, rgb, x, label):
    for found, expected in zip(frame[1:], (rgb, x, label), strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)


def with_a_block_zeroed(content):
    middle = len(content) // 2
    damaged = content[:middle] + bytes(512) + content[middle + 512 :]
    assert damaged != content
    return damaged


def scene(seed, size=(120, 160)):
    """RGB, 16-bit thermal and a label of 0 to 3, with areas and outlines that all three share."""
    random, (height, width) = np.random.default_rng(seed), size
    parts, label = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
    for part in range(1, 13):
        centre = random.uniform(0, (width, height))
        corners = centre + random.uniform(-0.17, 0.17, (4, 2)) * width
        outline = cv2.convexHull(corners.astype(np.int32))
        cv2.fillConvexPoly(parts, outline, part)
        cv2.fillConvexPoly(label, outline, max(0, part - 9))
    rgb = random.integers(20, 230, (13, 3))[parts] + random.integers(8, size=(*size, 3))
    thermal = random.integers(7000, 9000, 13)[parts] + random.integers(20, size=size)
    return rgb.astype(np.uint8), thermal.astype(np.uint16), label


def write_scenes(root, count=4, **paths):
    """`paths` of rgb, x and label have `{}` for the frame's number, or are None for no file."""
    paths = {"rgb": "rgb/{}.png", "x": "thermal/{}.png", "label": "labels/{}.png"} | paths
    for number in range(count):
        for path, image in zip(paths.values(), scene(number), strict=True):
            if path:
                save(root / path.format(number), image)
    return root
