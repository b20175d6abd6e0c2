"""Folder layouts, described as data, and sorting files by them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from rgbx.base.errors import RgbxError
from rgbx.data.readers.by_words import sort_by_words
from rgbx.data.readers.raw import RoleFiles
from rgbx.data.settings import DataSettings
from rgbx.frames.decoding import SUFFIXES
from rgbx.frames.files import File, Files
from rgbx.frames.pairing.roles import LABEL_WORDS, PLAIN_WORDS, RGB_WORDS, X_WORDS
from rgbx.frames.sensor import Kind


class Layout(NamedTuple):
    """Regular expressions for the three folders' names, in any case and at any depth."""

    rgb: str
    x: str | None
    """None if the second image is the fourth channel of the RGB file."""
    label: str
    endings: tuple[str, str] = ("", "")
    """What follows the frame's name in the RGB file's and the second file's name."""


def _with_word(words: str) -> str:
    return rf"([^/]*[-_ ])?({words})([-_ \d][^/]*)?"


X_KINDS = {kind: _with_word(words) for kind, words in X_WORDS.items()}

LAYOUTS = (
    Layout("rgb", "depth", "labels_40|labels_37"),  # ESANet
    # PST900, CMX, DFormer, Sigma and SA-Gate
    Layout("rgb", "modal|thermal|thermal_raw|depth|hha", "labels?"),
    Layout("seperated_images", "seperated_images", "labels", ("_rgb", "_th")),  # EGFNet, so spelt
    Layout("vi", "ir", "segmentation_labels"),  # MSRS
    Layout("visible", "infrared", "label"),  # FMB
    Layout(  # a user's own
        _with_word(f"{RGB_WORDS}|{PLAIN_WORDS}"),
        "|".join([*X_KINDS.values(), "modal", "x"]),
        _with_word(LABEL_WORDS),
    ),
    Layout("images", None, "labels"),  # MFNet
)
ROLES = ("rgb", "x", "label")


def sort_by_layout(
    files: Files, settings: DataSettings, layouts: Sequence[Layout], needs_labels: bool = True
) -> RoleFiles | None:
    """By the first that fits, if any does."""
    by_folder = defaultdict(list)
    for key, file in files.items():
        if file.suffix in SUFFIXES:
            by_folder[posixpath.dirname(key)].append(key)
    for layout in layouts:
        patterns = _patterns(layout, settings)
        places = _places(by_folder, patterns)
        names = {
            role: sorted({place.name for place in places.values() if role in place.roles})
            for role in patterns
        }
        if not all(names[role] for role in names if needs_labels or role != "label"):
            continue
        # Folders such as `day_rgb` and `night_rgb`, or one that holds both cameras' files.
        several = len(names["rgb"]) > 1 and len(names.get("x", ())) > 1
        if (several or "x" not in names) and not settings.known and sort_by_words(files, settings):
            return None
        folders = {role: _choose(role, own, settings) for role, own in names.items() if own}
        x_kind = _kind(folders["x"]) if layout.x and not any(layout.endings) else "thermal"
        found = RoleFiles(", ".join(dict.fromkeys(folders.values())), x_kind, folders)
        for role, ending in zip(ROLES, (*layout.endings, ""), strict=True):
            for folder, place in places.items():
                if place.name == folders.get(role) and role in place.roles:
                    found.add(role, _named(files, by_folder[folder], place.rest, ending))
        if "rgb" in found.files:
            found.files |= {role: {} for role in folders if role not in found.files}
            return found
    return None


def _named(files: Files, keys: list[str], folder: str, ending: str) -> Iterator[tuple[str, File]]:
    for key in keys:
        stem = posixpath.splitext(posixpath.basename(key))[0]
        if stem.endswith(ending):
            yield folder + stem.removesuffix(ending), files[key]


class _Place(NamedTuple):
    roles: list[str]
    name: str
    path: str
    """The folder's path up to and with `name`."""
    rest: str
    """The folder's path without `name`, ending in a slash unless empty."""


def _patterns(layout: Layout, settings: DataSettings) -> dict[str, str]:
    named = (settings.rgb_folder, settings.x_folder, settings.label_folder)
    patterns = {
        role: re.escape(name.strip("/")) if name else pattern
        for role, name, pattern in zip(ROLES, named, layout[:3], strict=True)
    }
    return {role: pattern for role, pattern in patterns.items() if pattern}


def _places(folders: Iterable[str], patterns: dict[str, str]) -> dict[str, _Place]:
    """A folder that wraps the others has no role, even if it is called `thermal_data`."""
    places = {folder: place for folder in folders if (place := _place(folder, patterns))}
    wrappers = {
        str(above) for place in places.values() for above in PurePosixPath(place.path).parents
    }
    return {folder: place for folder, place in places.items() if place.path not in wrappers}


def _place(folder: str, patterns: dict[str, str]) -> _Place | None:
    """The deepest part of a folder's path that names a role."""
    parts = folder.split("/")
    for end in range(len(parts), 0, -1):
        for start in range(end):
            name = "/".join(parts[start:end])
            roles = [role for role, p in patterns.items() if re.fullmatch(p, name, re.IGNORECASE)]
            if roles:
                # `thermal_images` holds no RGB, and `depth_labels` no depth.
                roles = [role for role in roles if patterns[role] == patterns[roles[-1]]]
                rest = "".join(f"{part}/" for part in parts[:start] + parts[end:])
                return _Place(roles, name, "/".join(parts[:end]), rest)
    return None


def _choose(role: str, names: list[str], settings: DataSettings) -> str:
    kind = settings.stated_kind
    if role == "x" and kind:
        names = [name for name in names if _kind(name) == kind] or names
    # Of `thermal` and `thermal_raw`, the public data sets are scored on the first.
    if len(names) > 1 and not (role == "x" and settings.known):
        raise RgbxError(
            f"Any of the folders {', '.join(names)} could hold the {role} images. "
            f"Set data.{role}_folder to one of them."
        )
    return names[0]


def _kind(folder: str) -> Kind | None:
    name = posixpath.basename(folder)
    return next((k for k, p in X_KINDS.items() if re.fullmatch(p, name, re.IGNORECASE)), None)
