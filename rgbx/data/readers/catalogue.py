"""Finding a data set's frames, whatever its layout."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from rgbx.base.errors import RgbxError, suggest
from rgbx.base.plugins import LAYOUT_GROUP, load_plugin, plugins
from rgbx.data.readers.folders import read_folders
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
    data = _read(files, settings) or _read(with_archives_opened(files), settings)
    if data is None:
        raise RgbxError(f"{path} is in no layout that rgbx knows. {_advice(path, settings)}")
    _exclude(data, settings.exclude)
    split_frames(data, settings, history or FrameHistory())
    return data


def data_folder(path: Path) -> Path:
    """A .mat file stands for its folder, since its split and mapping lie beside it."""
    return path.parent if path.suffix.lower() == ".mat" else path


def check_present(path: Path, settings: DataSettings) -> None:
    if not path.exists():
        raise RgbxError(f"The data {path} does not exist. {_advice(path, settings)}")


def _read(files: Files, settings: DataSettings) -> RawData | None:
    return next((data for reader in _readers() if (data := reader(files, settings))), None)


def _readers() -> list[Reader]:
    """Other packages add a `Layout` or a reader. They come last, so known data reads as ever."""
    added = map(load_plugin, plugins(LAYOUT_GROUP).values())
    return [
        *READERS,
        *(
            partial(read_folders, layouts=[one]) if isinstance(one, Layout) else one
            for one in added
        ),
    ]


def _exclude(data: RawData, names: list[str]) -> None:
    present = {frame.name for frames in data.splits.values() for frame in frames}
    for name in names:
        if name not in present:
            hint = "Put numbers in quotes." if name.isdigit() else suggest(name, present)
            raise RgbxError(f"data.exclude: there is no frame {name!r}. {hint}")
    kept = {
        split: [f for f in frames if f.name not in names] for split, frames in data.splits.items()
    }
    data.splits = {split: frames for split, frames in kept.items() if frames}


def _advice(path: Path, settings: DataSettings) -> str:
    if settings.known:
        return f"Get {settings.known.source}. Put the download in {path}, or correct data.path."
    return (
        "It should hold three folders, such as rgb, thermal (or depth) and labels, whose files "
        "pair by name. Name others in data.rgb_folder, data.x_folder and data.label_folder. "
        "For a public data set, name the data set."
    )
