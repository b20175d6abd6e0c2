"""The splits that a data set comes with: in folders, or in lists of frames or recordings."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from rgbx.base.errors import Problem, RgbxError
from rgbx.data.readers.raw import RawData
from rgbx.data.readers.split_lists import HEADING, MIRRORED, SPLIT_WORDS, read_list, spellings
from rgbx.data.splits.recordings import recording_title
from rgbx.frames.files import File, Files
from rgbx.frames.pairing.roles import Roles

LIST_SUFFIXES = (".csv", ".txt")
_NO_ENTRY = re.compile(rf'#.*|[,;"\s]*|{HEADING}')
"""A comment, an empty row or a heading, unless a frame is so called."""


class Entry(NamedTuple):
    name: str
    split: str | None
    """The split folder that it lies in."""
    key: str
    """Of its RGB image in `RoleFiles`."""


def without_split(key: str) -> tuple[str, str | None]:
    """A path without its split folder, and that split."""
    parts = key.split("/")
    for position, part in enumerate(parts[:-1]):
        if split := SPLIT_WORDS.get(part.lower()):
            return "/".join(parts[:position] + parts[position + 1 :]), split
    return key, None


def find_lists(files: Files, root: str) -> dict[str, File]:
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


class SplitList:
    def __init__(self, split: str, entries: list[Entry], roles: Roles) -> None:
        # Two split folders may use the same names; a list then means those in its own.
        self._by_name = {one.name: one for one in sorted(entries, key=lambda e: e.split == split)}
        self._roles = roles

    def members(self, file: File, data: RawData) -> list[Entry]:
        try:
            lines = read_list(file)
        except RgbxError as error:
            data.problems.append(Problem(file.name, str(error)))
            return []
        members: dict[str, Entry] = {}
        for line in lines:
            names = list(spellings(line, data.folders.values()))
            named = next(
                self._meanings(names + [name.removesuffix(MIRRORED) for name in names]), []
            )
            members |= {entry.name: entry for entry in named}
            if not named and not _NO_ENTRY.fullmatch(line):
                message = f"lists {line!r}, which has no files. Add them, or remove the line."
                data.problems.append(Problem(file.name, message))
        return list(members.values())

    def _meanings(self, names: list[str]) -> Iterator[list[Entry]]:
        """A frame, else a recording, else a frame under its partner's name."""
        yield from ([self._by_name[name]] for name in names if name in self._by_name)
        yield from (self._recordings[name] for name in names if name in self._recordings)
        for name in names:
            for spelling in self._roles.spellings(name):
                if len(fitting := self._spelt.get(spelling, [])) == 1:
                    yield fitting

    @cached_property
    def _recordings(self) -> dict[str, list[Entry]]:
        recordings = defaultdict(list)
        for name, entry in self._by_name.items():
            for title in {recording_title(name), *map(str, PurePosixPath(name).parents)} - {
                "",
                ".",
            }:
                recordings[title].append(entry)
        return recordings

    @cached_property
    def _spelt(self) -> dict[str, list[Entry]]:
        spelt = defaultdict(list)
        for name, entry in self._by_name.items():
            for spelling in self._roles.spellings(name):
                spelt[spelling].append(entry)
        return spelt
