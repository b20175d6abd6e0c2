"""From paired files to splits, by split folders and split lists."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from rgbx.base.errors import Problem, RgbxError
from rgbx.data.manifest import SPLITS
from rgbx.data.readers.layouts import LAYOUTS, Layout, Paired, pair_files
from rgbx.data.readers.raw import RawData, RawFrame
from rgbx.data.readers.split_lists import read_lines, spellings
from rgbx.data.settings import DataSettings
from rgbx.frames.files import File, Files

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
LIST_SUFFIXES = (".csv", ".txt")
MIRRORED = "_flip"
"""MFNet's list names a mirror image of every frame. Training mirrors frames by itself."""
_ROLE_WORDS = {"rgb": "RGB image", "x": "second image", "label": "label"}


class _Entry(NamedTuple):
    name: str
    split: str | None
    """The split folder that it lies in."""
    key: str
    """Of its files in `Paired`."""


def read_folders(
    files: Files, settings: DataSettings, layouts: Sequence[Layout] = LAYOUTS
) -> RawData | None:
    paired = pair_files(files, settings, layouts)
    if paired is None:
        return None
    root, entries = _entries(paired)
    data = RawData(
        ", ".join(dict.fromkeys(paired.folders.values())),
        files,
        x_kind=paired.x_kind,
        folders=paired.folders,
    )
    lists = _find_lists(files, root)
    in_folders = any(entry.split for entry in entries)
    if settings.known and settings.known.has_lists and "train" not in lists and not in_folders:
        message = f"has no train.txt. Copy the split lists of {settings.dataset} there."
        data.problems.append(Problem(os.path.join(settings.path or "", root), message))

    chosen = {split: _listed(file, split, entries, paired, data) for split, file in lists.items()}
    listed = {entry.key: split for split, members in chosen.items() for entry in members}
    unused: list[_Entry] = []
    for entry in (entry for entry in entries if entry.key not in listed):
        split = entry.split or "train"
        (unused if split in lists else chosen.setdefault(split, [])).append(entry)
    if unused:
        example = unused[0].name
        data.notes.append(
            f"{len(unused)} frames are in no list and are left out, such as {example}."
        )
    for split in SPLITS:
        members = sorted(chosen.get(split, []), key=lambda entry: natural_order(entry.name))
        frames = [frame for entry in members if (frame := _complete(entry, paired, data))]
        if frames:
            data.splits[split] = frames
    return data


def natural_order(name: str) -> str:
    """Sorts frame_9 before frame_10."""
    return re.sub(r"[0-9]+", lambda digits: f"{len(digits[0]):02d}{digits[0]}", name)


def _entries(paired: Paired) -> tuple[str, list[_Entry]]:
    """The folder that all frames share, and the frames with their names below it."""
    inputs = {posixpath.dirname(key) for key in paired.files["rgb"]}
    root = [part for part in posixpath.commonpath(inputs).split("/") if part] if inputs else []
    if root and root[-1].lower() in SPLIT_WORDS:
        root.pop()
    entries = []
    for key in sorted(set().union(*paired.files.values())):
        roles = [role for role, files in paired.files.items() if key in files]
        parts = key.split("/")
        mirror = key.endswith(MIRRORED) and key.removesuffix(MIRRORED) in paired.files["rgb"]
        if (parts[: len(root)] != root and roles == ["label"]) or mirror:
            continue
        parts = parts[len(root) :] if parts[: len(root)] == root else parts
        at = next((i for i, part in enumerate(parts[:-1]) if part.lower() in SPLIT_WORDS), None)
        split = None if at is None else SPLIT_WORDS[parts.pop(at).lower()]
        name = "/".join(parts)
        entries.append(_Entry(key if name == key else name, split, key))  # one string, not two
    return "/".join(root), entries


def _find_lists(files: Files, root: str) -> dict[str, File]:
    """The lists in `root`, else in the nearest folder above it, else in a folder of their own."""
    by_folder: dict[str, dict[str, File]] = defaultdict(dict)
    for key, file in sorted((k, f) for k, f in files.items() if f.suffix in LIST_SUFFIXES):
        folder, name = posixpath.split(key)
        if split := SPLIT_WORDS.get(posixpath.splitext(name)[0].lower()):
            by_folder[folder][split] = file
    above = [root, *(str(parent).removesuffix(".") for parent in PurePosixPath(root).parents)]
    below = [folder for folder in by_folder if PurePosixPath(folder).is_relative_to(root)]
    folders = [folder for folder in above if folder in by_folder][:1] or below
    lists: dict[str, File] = {}
    for split, file in (item for folder in folders for item in by_folder[folder].items()):
        if lists.setdefault(split, file) is not file:
            raise RgbxError(
                f"Both {lists[split].name} and {file.name} could list the {split} split. "
                "Copy the right lists to the top of the data set."
            )
    return lists


def _listed(
    file: File, split: str, entries: list[_Entry], paired: Paired, data: RawData
) -> list[_Entry]:
    try:
        lines = read_lines(file)
    except RgbxError as error:
        data.problems.append(Problem(file.name, str(error)))
        return []
    # Two split folders may use the same names; a list then means those in its own.
    by_name = {entry.name: entry for entry in sorted(entries, key=lambda e: e.split == split)}
    members = {}
    for line in lines:
        names = list(spellings(line, paired.folders.values()))
        names += [name.removesuffix(MIRRORED) for name in names]
        entry = next((by_name[name] for name in names if name in by_name), None)
        if entry:
            members[entry.name] = entry
        else:
            message = f"lists {line!r}, which has no files. Add them, or remove the line."
            data.problems.append(Problem(file.name, message))
    return list(members.values())


def _complete(entry: _Entry, paired: Paired, data: RawData) -> RawFrame | None:
    found = {role: files[entry.key] for role, files in paired.files.items() if entry.key in files}
    problems = []
    for role, folder in paired.folders.items():
        if role not in found:
            fault = f"has no {_ROLE_WORDS[role]} of the same name in {folder}/."
            cure = "Add it, or take the frame out."
            problems.append(Problem(next(iter(found.values())).name, f"{fault} {cure}"))
        elif rival := paired.rivals.get(found[role]):
            problems.append(
                Problem(found[role].name, f"has the same name as {rival.name}. Keep one.")
            )
    data.problems += problems
    return None if problems else RawFrame(entry.name, found["rgb"], found.get("x"), found["label"])
