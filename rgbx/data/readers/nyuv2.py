"""NYU-Depth v2 from its official .mat files, one frame at a time."""

from functools import partial
from typing import Any

import numpy as np

from rgbx.base.errors import RgbxError, suggest
from rgbx.data.readers.matlab import expecting, find, open_hdf5, read_transposed, read_variables
from rgbx.data.readers.raw import RawData, RawFrame
from rgbx.data.settings import DataSettings
from rgbx.frames.files import File, Files, Slice

FRAMES_FILE = "nyu_depth_v2_labeled.mat"
DEPTHS = ("depths", "rawDepths")
"""In-painted, and with holes."""


def read_nyuv2(files: Files, settings: DataSettings) -> RawData | None:
    frames_file = find(files, FRAMES_FILE)
    if frames_file is None or settings.dataset != "nyuv2":
        return None
    depths = settings.x_folder or DEPTHS[0]
    if depths not in DEPTHS:
        raise RgbxError(
            f"data.x_folder: {FRAMES_FILE} has no {depths!r}. {suggest(depths, DEPTHS)}"
        )
    splits_file, mapping_file = (
        _beside(files, name, frames_file) for name in ("splits.mat", "classMapping40.mat")
    )
    with expecting(mapping_file, "the mapping to 40 classes"):
        mapping = np.append(0, read_variables(mapping_file, "mapClass")[0]).astype(np.uint8)
    with expecting(splits_file, "the official split"):
        train, test = (
            n.ravel().astype(int).tolist()
            for n in read_variables(splits_file, "trainNdxs", "testNdxs")
        )
    with expecting(frames_file, "NYU-Depth v2's labelled frames"):
        content = open_hdf5(frames_file)
        images, depth, labels = content["images"], content[depths], content["labels"]
        count = min(len(images), len(depth), len(labels))
    if not all(1 <= number <= count for number in train + test):
        raise RgbxError(
            f"{splits_file.name} names frames up to {max(train + test)}, and {frames_file.name} "
            f"holds 1 to {count}. Download both again."
        )

    def frame(number: int) -> RawFrame:
        where, index = f"{frames_file.name}, frame {number}", number - 1
        return RawFrame(
            f"{number:04d}",
            Slice(f"{where} (images)", partial(read_transposed, images, index)),
            Slice(f"{where} ({depths})", partial(read_transposed, depth, index)),
            Slice(f"{where} (labels)", partial(_forty_classes, labels, index, mapping)),
        )

    splits = {
        split: [frame(n) for n in sorted(set(numbers))]
        for split, numbers in (("train", train), ("test", test))
        if numbers
    }
    return RawData(FRAMES_FILE, files, splits, x_kind="depth", x_unit="m")


def _beside(files: Files, name: str, frames_file: File) -> File:
    found = find(files, name)
    if found is None:
        raise RgbxError(
            f"{name} is missing. Put it beside {frames_file.name}, and give their folder as the "
            "data. `rgbx download nyuv2 FOLDER` fetches the files that a folder lacks."
        )
    return found


def _forty_classes(labels: Any, index: int, mapping: np.ndarray) -> np.ndarray:
    label = read_transposed(labels, index)
    if label.dtype.kind != "u" or label.max() >= len(mapping):
        raise RgbxError(
            f"holds {label.dtype} up to {label.max()}, beyond the mapping. Download it again."
        )
    return mapping[label]
