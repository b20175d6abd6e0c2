"""A raw data set once its files have been found, and before any has been decoded."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from rgbx.base.errors import Problem
from rgbx.data.annotations.class_tables import ClassTable
from rgbx.frames.files import File, Files, Source
from rgbx.frames.pairing.roles import as_uploaded
from rgbx.frames.sensor import Kind
from rgbx.frames.units import DepthUnit


class RawFrame(NamedTuple):
    name: str
    rgb: Source
    x: Source | None
    """None if it is inside `rgb`: a fourth channel, or a radiometric JPEG's temperatures."""
    label: Source
    table: ClassTable | None = None
    """What the label's values mean, if it has classes of its own. They are matched by name."""


class RawPair(NamedTuple):
    name: str
    rgb: Source
    x: Source | None


@dataclass
class RoleFiles:
    """Images by their role, before any are paired."""

    layout: str
    x_kind: Kind | None
    folders: dict[str, str] = field(default_factory=dict)
    """The folder's name for each role, in a layout of folders."""
    files: dict[str, dict[str, File]] = field(default_factory=dict)
    """For each of `rgb`, `x` and `label` that there is, by path without role folder and suffix."""
    rivals: dict[File, File] = field(default_factory=dict)
    """A second file of the same key, for those that have one."""

    def add(self, role: str, named: Iterable[tuple[str, File]]) -> None:
        for key, file in named:
            first = self.files.setdefault(role, {}).setdefault(as_uploaded(key), file)
            if first is not file:
                self.rivals[first] = file


@dataclass
class RawData:
    layout: str
    files: Files
    splits: dict[str, list[RawFrame]] = field(default_factory=dict)
    unlabelled: dict[str, list[RawPair]] = field(default_factory=dict)
    """By the split that their list or folder names, which is train if none does."""
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    x_kind: Kind | None = None
    """What the layout says of the second image, if anything."""
    x_unit: DepthUnit | None = None
    folders: dict[str, str] = field(default_factory=dict)
    """The folder's name for each of `rgb`, `x` and `label`, in a layout of folders."""
    held_out: set[str] = field(default_factory=set)
    """The splits that rgbx chose."""

    def frames(self) -> list[RawFrame]:
        return [frame for frames in self.splits.values() for frame in frames]

    def pairs(self) -> list[RawFrame | RawPair]:
        """With and without labels."""
        return [*self.frames(), *(pair for pairs in self.unlabelled.values() for pair in pairs)]
