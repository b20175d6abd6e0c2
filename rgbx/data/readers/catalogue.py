"""Finding a data set's frames, whatever its layout."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from rgbx.base.errors import Problem, RgbxError, suggest
from rgbx.base.plugins import LAYOUT_GROUP, load_plugin, plugins
from rgbx.data.readers.empty_masks import set_empty_masks_aside
from rgbx.data.readers.folders import read_folders, read_without_label_folder
from rgbx.data.readers.layouts import Layout
from rgbx.data.readers.nyuv2 import read_nyuv2
from rgbx.data.readers.raw import RawData
from rgbx.data.readers.sunrgbd import read_sunrgbd
from rgbx.data.settings import DataSettings
from rgbx.data.splits.history import FrameHistory, split_frames
from rgbx.frames.files import Files, list_files, with_archives_opened

Reader = Callable[[Files, DataSettings], RawData | None]
"""Returns None for files that are not in its layout."""
READERS: tuple[Reader, ...] = (read_nyuv2, read_sunrgbd, read_folders)


def read_dataset(
    path: Path, settings: DataSettings, history: FrameHistory | None = None
) -> RawData:
    check_present(path, settings)
    files = list_files(data_folder(path))
    # An unpacked copy comes before the zip file that was left beside it.
    data = _read(files, settings)
    if not (data and data.splits) and any(file.suffix == ".zip" for file in files.values()):
        data = _read(with_archives_opened(files), settings) or data
    if data is None:
        raise RgbxError(f"{path} is in no layout that rgbx knows. {_advice(path, settings)}")
    _exclude(data, settings.exclude)
    if settings.empty_labels == "unlabelled":
        set_empty_masks_aside(data)
    split_frames(data, settings, history or FrameHistory())
    return data


def no_labels(path: Path, data: RawData) -> Problem:
    return Problem(
        str(path),
        f"has {len(data.pairs())} pairs, and no labels for them. Add masks in a folder `labels`, "
        "or a labelling tool's files. Name another folder in data.label_folder.",
    )


def data_folder(path: Path) -> Path:
    """A .mat file stands for its folder, since its split and mapping lie beside it."""
    return path.parent if path.suffix.lower() == ".mat" else path


def check_present(path: Path, settings: DataSettings) -> None:
    if not path.exists():
        raise RgbxError(f"The data {path} does not exist. {_advice(path, settings)}")


def _read(files: Files, settings: DataSettings) -> RawData | None:
    return next((data for reader in _readers() if (data := reader(files, settings))), None)


def _readers() -> list[Reader]:
    """Other packages add a `Layout` or a reader. They come after the known layouts."""
    added = map(load_plugin, plugins(LAYOUT_GROUP).values())
    return [
        *READERS,
        *(
            partial(read_folders, layouts=[one]) if isinstance(one, Layout) else one
            for one in added
        ),
        read_without_label_folder,
    ]


def _exclude(data: RawData, names: list[str]) -> None:
    present = {pair.name for pair in data.pairs()}
    for name in names:
        if name not in present:
            hint = "Put numbers in quotes." if name.isdigit() else suggest(name, present)
            raise RgbxError(f"data.exclude: there is no frame {name!r}. {hint}")
    kept = {
        split: [f for f in frames if f.name not in names] for split, frames in data.splits.items()
    }
    data.splits = {split: frames for split, frames in kept.items() if frames}
    for pairs in data.unlabelled.values():
        pairs[:] = [pair for pair in pairs if pair.name not in names]


def _advice(path: Path, settings: DataSettings) -> str:
    if settings.known:
        return f"Get {settings.known.source}. Put the download in {path}, or correct data.path."
    return (
        "It should hold three folders, such as rgb, thermal (or depth) and labels, whose files "
        "pair by name or time. Name others in data.rgb_folder, data.x_folder and "
        "data.label_folder, and words in names in data.role_words. "
        "Unpack a bag with `rgbx extract`. For a public data set, name the data set."
    )
