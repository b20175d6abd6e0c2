"""The frames that one or two paths stand for, before any is decoded."""

import posixpath
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rgbx.base.errors import Problem, RgbxError
from rgbx.data.readers.by_words import sort_by_words
from rgbx.data.readers.raw import RoleFiles
from rgbx.data.settings import DataSettings
from rgbx.frames.decoding import SUFFIXES
from rgbx.frames.files import Files, list_files, natural_order
from rgbx.frames.pairing.cameras import pair_cameras
from rgbx.frames.pairing.roles import Roles
from rgbx.frames.pairing.timestamps import timestamp_in
from rgbx.inference.segmenter import ImageLike


class InputPair(NamedTuple):
    name: str
    """The outputs' path below their folder, without a suffix."""
    rgb: ImageLike
    x: ImageLike | None


@dataclass
class Images:
    frames: list[InputPair]
    files: list[str]
    problems: list[Problem] = field(default_factory=list)
    """Of files that have no partner, or two."""
    notes: list[str] = field(default_factory=list)


def find_images(rgb: Path, x: Path | None, out: Path, max_offset: float | None = None) -> Images:
    """Two files, two folders, or one of either with both images. Nothing in `out` is an input."""
    if x and rgb.is_dir() != x.is_dir():
        raise RgbxError(f"Of {rgb} and {x} only one is a folder. Give two files, or two folders.")
    if x and rgb.samefile(x):
        raise RgbxError(f"{rgb} is given for both images. If it holds both, give it once.")
    if not rgb.is_dir():
        return Images([InputPair(rgb.stem, rgb, x)], [str(path) for path in (rgb, x) if path])
    folders = {"rgb": rgb, "x": x} if x else {"rgb": rgb}
    listings = {role: _images_in(one, [out, *folders.values()]) for role, one in folders.items()}
    found = (
        None if x else sort_by_words(listings["rgb"], DataSettings(path="", max_offset=max_offset))
    )
    if not found:
        found = RoleFiles("", None)
        for role, files in listings.items():
            found.add(role, ((posixpath.splitext(key)[0], file) for key, file in files.items()))
    images = Images([], [file.name for files in listings.values() for file in files.values()])
    _pair(found, images, rgb, x or rgb, max_offset)
    return images


def _pair(found: RoleFiles, images: Images, rgb: Path, x: Path, max_offset: float | None) -> None:
    colours, seconds = found.files["rgb"], found.files.get("x", {})
    partners, by_time = (
        pair_cameras(colours, seconds, Roles(), max_offset) if seconds else ({}, None)
    )
    if by_time and not partners:
        raise by_time.failure("--max-offset")
    if seconds and not partners:
        raise RgbxError(
            f"No file of {rgb} has a partner of the same name or time in {x}: "
            f"they are named like {next(iter(colours))} and {next(iter(seconds))}."
        )
    if by_time and by_time.offsets:
        images.notes.append(by_time.report())
    for files, paired, place in ((colours, partners, x), (seconds, set(partners.values()), rgb)):
        for key in sorted(files.keys() - paired, key=natural_order) if seconds else ():
            if not (by_time and timestamp_in(key)):  # cameras may tick at different rates
                message = f"has no partner of the same name in {place}."
                images.problems.append(Problem(files[key].name, message))
    for key in sorted(partners if seconds else colours, key=natural_order):
        pair = [colours[key], seconds[partners[key]]] if seconds else [colours[key]]
        if twin := next(filter(found.rivals.__contains__, pair), None):
            message = f"has the name of {found.rivals[twin].name}. Keep one."
            images.problems.append(Problem(twin.name, message))
        else:
            # The mask has the file's own name, also where the key has lost a part of it.
            stem = Path(pair[0].name).stem if ".rf." in pair[0].name else posixpath.basename(key)
            name = posixpath.join(posixpath.dirname(key), stem)
            images.frames.append(InputPair(name, pair[0].name, pair[1].name if seconds else None))


def _images_in(folder: Path, apart: list[Path]) -> Files:
    top = folder.resolve()
    inside = [path.resolve() for path in apart if top in path.resolve().parents]
    skipped = tuple(f"{path.relative_to(top).as_posix()}/" for path in inside)
    files = {
        key: file
        for key, file in list_files(folder).items()
        if file.suffix in SUFFIXES and not file.member.startswith(skipped)
    }
    if not files:
        raise RgbxError(f"{folder} holds no images. These are read: {', '.join(SUFFIXES)}.")
    return files
