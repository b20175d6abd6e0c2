"""Palette files count by index. These checks find those whose indices an optimiser has shuffled."""

from collections.abc import Iterator

import numpy as np

from rgbx.base.errors import Problem
from rgbx.frames.decoding import DecodedImage
from rgbx.frames.labels import LabelScheme, count_pixels

Palette = dict[tuple[int, ...], int]
"""The index of each colour that a file uses."""

CURE = "Save the files with one palette whose indices are the class values, or as RGB."


class Palettes:
    def __init__(self) -> None:
        self._first: dict[tuple[int, ...], tuple[int, str]] = {}

    def add(self, file: str, palette: Palette) -> Iterator[Problem]:
        for colour, index in palette.items():
            other_index, other = self._first.setdefault(colour, (index, file))
            if other_index != index:
                fault = f"has {list(colour)} at palette index {index}, and {other} at {other_index}"
                yield Problem(file, f"{fault}. {CURE}")
                break

    def out_of_order(self, labels: LabelScheme) -> Iterator[Problem]:
        """If every colour is that of a class, colours and indices must name the same classes."""
        ids = dict(zip(map(tuple, labels.colours), labels.ids, strict=True))
        if self._first.keys() <= ids.keys():
            for colour, (index, file) in self._first.items():
                if ids[colour] != index:
                    fault = f"has the colour of class {ids[colour]} at palette index {index}"
                    yield Problem(file, f"{fault}. {CURE}")
                    break


def used_palette(label: DecodedImage) -> Palette:
    if label.palette is None:
        return {}
    used = np.flatnonzero(count_pixels(label.pixels, 256)).tolist()
    indices = {tuple(label.palette[index].tolist()): index for index in used}
    return indices if len(indices) == len(used) else {}  # repeated colours cannot be the classes
