"""Sorting images by the words in their names and paths, where no layout of folders fits."""

import posixpath
from collections import defaultdict
from contextlib import suppress

from rgbx.base.errors import RgbxError
from rgbx.data.readers.raw import RoleFiles
from rgbx.data.settings import DataSettings
from rgbx.frames.decoding import SUFFIXES
from rgbx.frames.files import File, Files
from rgbx.frames.opening import open_rgb
from rgbx.frames.pairing.cameras import pair_cameras
from rgbx.frames.pairing.roles import X_WORDS, Roles

_KINDS = {str(kind): kind for kind in X_WORDS}


def sort_by_words(files: Files, settings: DataSettings) -> RoleFiles | None:
    """None unless that gives pairs."""
    images = {key: file for key, file in files.items() if file.suffix in SUFFIXES}
    if not images or settings.rgb_folder or settings.x_folder:
        return None
    roles, by_role = settings.roles, defaultdict(list)
    label_folder = settings.label_folder and f"/{settings.label_folder.strip('/')}/"
    # A folder that wraps all others has no role, even if it is called `thermal_data`.
    top = posixpath.commonpath([posixpath.dirname(key) for key in images])
    for key, file in images.items():
        folder, stem = posixpath.split(posixpath.splitext(key.removeprefix(top).lstrip("/"))[0])
        role = roles.of_word(f"{folder}/{stem}") or roles.of_letter(stem)
        if label_folder and label_folder in f"/{folder}/":
            role, folder = "label", f"/{folder}/".replace(label_folder, "/")
        by_role[role].append((frame_key(roles, folder, stem, top), file))
    kind = _kind([role for role in ("x", *X_WORDS) if by_role[role]], settings)
    rgb, x = by_role["rgb"] or by_role[None], by_role[kind] if kind else []
    found = RoleFiles("by the words in names and paths", _KINDS.get(kind or ""))
    for role, named in (("rgb", rgb), ("x", x), ("label", by_role["label"])):
        found.add(role, named)
    if rgb and x:
        pairing = pair_cameras(found.files["rgb"], found.files["x"], roles, settings.max_offset)
        if pairing.by_time or 2 * len(pairing.partners) >= min(len(rgb), len(x)):
            return found
    cameras = x or rgb
    if cameras and _holds_both(cameras[0][1]):
        found = RoleFiles("radiometric JPEGs", "thermal")
        found.add("rgb", cameras)
        found.add("label", by_role["label"])
        return found
    return None


def frame_key(roles: Roles, folder: str, stem: str, top: str = "") -> str:
    """A path without the folders' role words. In `0001/rgb.png`, the folder is the frame."""
    parts = (top, roles.without_words(folder), stem if roles.without_words(stem) else "")
    return "/".join(part for part in parts if part) or "frame"


def _kind(present: list[str], settings: DataSettings) -> str | None:
    for kind in ("x", settings.stated_kind):
        if kind in present:
            return kind
    if len(present) > 1:
        raise RgbxError(
            f"There are {' and '.join(present)} images. "
            "Choose with data.x_kind, or to predict give two folders."
        )
    return present[0] if present else None


def _holds_both(file: File) -> bool:
    with suppress(RgbxError):
        return file.suffix in (".jpg", ".jpeg") and open_rgb(file)[1] is not None
    return False
