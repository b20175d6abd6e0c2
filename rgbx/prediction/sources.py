"""The frames that two paths stand for, before any is decoded."""

import posixpath
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from rgbx.base.errors import Problem, RgbxError
from rgbx.data.readers.folders import natural_order
from rgbx.frames.decoding import SUFFIXES
from rgbx.frames.files import list_files
from rgbx.inference.segmenter import ImageLike


class InputPair(NamedTuple):
    name: str
    """The outputs' path below their folder, without a suffix."""
    rgb: ImageLike
    x: ImageLike | None


class Images(NamedTuple):
    frames: list[InputPair]
    problems: list[Problem]
    """Of files that have no partner, or two."""
    files: list[str]


def find_images(rgb: Path, x: Path | None, out: Path) -> Images:
    """Two files, or two folders whose files pair by name. Nothing in `out` is taken as input."""
    if x and rgb.is_dir() != x.is_dir():
        raise RgbxError(f"Of {rgb} and {x} only one is a folder. Give two files, or two folders.")
    if x and rgb.samefile(x):
        raise RgbxError(f"{rgb} is given for both images. For four-channel files, give it once.")
    if not rgb.is_dir():
        return Images([InputPair(rgb.stem, rgb, x)], [], [str(path) for path in (rgb, x) if path])
    folders = [rgb, x] if x else [rgb]
    listings = [_by_name(folder, apart=[out, *folders]) for folder in folders]
    if x and listings[0].keys().isdisjoint(listings[1]):
        first, second = (next(iter(listing)) for listing in listings)
        raise RgbxError(
            f"No file of {rgb} has a partner of the same name in {x}: "
            f"they are named like {first} and {second}."
        )
    found = Images([], [], [])
    for name in sorted(set().union(*listings), key=natural_order):
        files = [listing.get(name, []) for listing in listings]
        present = [file for namesakes in files for file in namesakes]
        found.files.extend(present)
        if twins := next((namesakes for namesakes in files if len(namesakes) > 1), None):
            found.problems.append(Problem(twins[0], f"has the name of {twins[1]}. Keep one."))
        elif [] in files:
            message = f"has no partner of the same name in {folders[files.index([])]}."
            found.problems.append(Problem(present[0], message))
        else:
            found.frames.append(InputPair(name, present[0], present[1] if x else None))
    return found


def _by_name(folder: Path, apart: list[Path]) -> dict[str, list[str]]:
    top = folder.resolve()
    inside = [path.resolve() for path in apart if top in path.resolve().parents]
    skipped = tuple(f"{path.relative_to(top).as_posix()}/" for path in inside)
    files = defaultdict(list)
    for key, file in list_files(folder).items():
        if file.suffix in SUFFIXES and not file.member.startswith(skipped):
            files[posixpath.splitext(key)[0]].append(file.name)
    if not files:
        raise RgbxError(f"{folder} holds no images. These are read: {', '.join(SUFFIXES)}.")
    return files
