"""A raw data set once its files have been found, and before any has been decoded."""

from dataclasses import dataclass, field
from typing import NamedTuple

from rgbx.base.errors import Problem
from rgbx.frames.files import Files, Source
from rgbx.frames.sensor import DepthUnit, Kind


class RawFrame(NamedTuple):
    name: str
    rgb: Source
    x: Source | None
    """None if it is the fourth channel of `rgb`."""
    label: Source


@dataclass
class RawData:
    layout: str
    files: Files
    splits: dict[str, list[RawFrame]] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    x_kind: Kind | None = None
    """What the layout says of the second image, if anything."""
    x_unit: DepthUnit | None = None
    folders: dict[str, str] = field(default_factory=dict)
    """The folder's name for each of `rgb`, `x` and `label`, in a layout of folders."""
    held_out: set[str] = field(default_factory=set)
    """The splits that rgbx chose."""
