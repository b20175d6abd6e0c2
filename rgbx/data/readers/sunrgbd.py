"""SUN RGB-D from its scene folders and its toolbox."""

import posixpath
import re
from functools import partial
from typing import Any

from rgbx.base.errors import Problem, RgbxError
from rgbx.data.readers.matlab import expecting, find, open_hdf5, read_transposed, read_variables
from rgbx.data.readers.raw import RawData, RawFrame
from rgbx.data.settings import DataSettings
from rgbx.frames.files import File, Files, Slice

TOOLBOX_FILES = ("SUNRGBDMeta.mat", "SUNRGBD2Dseg.mat", "allsplit.mat")
FILLED_DEPTH = "depth_bfx"
_FROM_SENSOR = re.compile(r"(?:.*/)?((?:kv1|kv2|realsense|xtion)/.*)")


def read_sunrgbd(files: Files, settings: DataSettings) -> RawData | None:
    if settings.dataset != "sunrgbd":
        return None
    meta, labels, split = (find(files, name) for name in TOOLBOX_FILES)
    scene_files = {path: file for key, file in files.items() if (path := _from_sensor(key))}
    if not (meta and labels and split and scene_files):
        return None
    with expecting(meta, "SUN RGB-D's list of scenes"):
        scenes = {
            posixpath.dirname(posixpath.dirname(_from_sensor(entry["rgbpath"].item()))): (
                index,
                entry["rgbname"].item(),
                entry["depthname"].item(),
            )
            for index, entry in enumerate(read_variables(meta, "SUNRGBDMeta")[0].ravel())
        }
    with expecting(labels, "SUN RGB-D's labels"):
        content = open_hdf5(labels)
        references = content["SUNRGBD2Dseg/seglabel"][()].ravel()
        if len(references) < len(scenes):
            raise ValueError(f"{len(references)} labels for {len(scenes)} scenes")

    data = RawData("SUN RGB-D and its toolbox", files, x_kind="depth", x_unit="sunrgbd")
    for split_name, names in official_split(split).items():
        for name in names:
            if name not in scenes:
                message = f"lists {name}, which {meta.name} does not. Download the toolbox again."
                data.problems.append(Problem(split.name, message))
                continue
            index, rgb_name, depth_name = scenes[name]
            paths = (
                f"{name}/image/{rgb_name}",
                f"{name}/{settings.x_folder or FILLED_DEPTH}/{depth_name}",
            )
            missing = [path for path in paths if path not in scene_files]
            data.problems += [
                Problem(path, "is missing. Unpack or download SUNRGBD.zip again.")
                for path in missing
            ]
            if not missing:
                label = Slice(
                    f"{labels.name}, label of {name}", partial(_label, content, references[index])
                )
                frame = RawFrame(name, scene_files[paths[0]], scene_files[paths[1]], label)
                data.splits.setdefault(split_name, []).append(frame)
    return data


def official_split(file: File) -> dict[str, list[str]]:
    """Scene folders, from the sensor's name on: what comes before it differs from copy to copy."""
    with expecting(file, "SUN RGB-D's split"):
        listed = zip(("train", "test"), read_variables(file, "alltrain", "alltest"), strict=True)
        return {
            split: sorted({_from_sensor(path.item()) for path in paths.ravel()})
            for split, paths in listed
        }


def _from_sensor(path: str) -> str:
    found = _FROM_SENSOR.match(posixpath.normpath(path))
    return found[1] if found else ""


def _label(content: Any, reference: Any) -> Any:
    try:
        array = content[reference]
    except (OSError, KeyError, ValueError) as error:
        raise RgbxError(f"cannot be read ({error}). Download the toolbox again.") from None
    return read_transposed(array)
