"""A raw data set once its files have been found, and before any has been decoded."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rgbx.data.files import File, Files
from rgbx.data.sensor import DepthUnit, Kind
from rgbx.errors import RgbxError


class Slice(NamedTuple):
    """One frame's array in a file that holds many."""

    name: str
    load: Callable[[], np.ndarray]


Source = File | Slice


class RawFrame(NamedTuple):
    name: str
    rgb: Source
    x: Source | None
    """None if it is the fourth channel of `rgb`."""
    label: Source


class Problem(NamedTuple):
    file: str
    message: str
    """What is wrong with the file, then the cure."""

    def __str__(self) -> str:
        return f"{self.file}: {self.message}"


class DataError(RgbxError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        count = len(self.problems)
        heading = f"The data has {count} problem{'s' if count > 1 else ''}:"
        super().__init__("\n  ".join([heading, *map(str, self.problems)]))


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
