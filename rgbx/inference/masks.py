"""Coarse logits to full-size masks and confidences on the host, without full-size logits."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

VALUES_AT_ONCE = 2**17
"""As many interpolated logits as stay in a core's cache."""


class _Axis(NamedTuple):
    """Cell c lies between the coarse positions c - 1 and c. The two outer ones repeat the edge."""

    weights: np.ndarray
    """(cells, slots, 2): the shares of the cell's two ends in each of its pixels."""
    places: np.ndarray
    """For each pixel, its cell * slots + its slot."""


def best_classes(logits: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """The uint8 argmax of (h, w, classes) logits that are resized bilinearly to `size`.

    A class that wins at all four corners of a cell wins inside it, so only the other cells are
    interpolated.
    """
    cells = _Cells(logits, size)
    winners = np.pad(logits.argmax(-1).astype(np.uint8), 1, mode="edge")
    first = winners[:-1, :-1]
    mixed = (first != winners[1:, :-1]) | (first != winners[:-1, 1:]) | (first != winners[1:, 1:])
    pixels = cells.filled(first)
    for row, column, values in cells.interpolated(mixed):
        pixels[row, :, column] = values.argmax(-1)
    return cells.image(pixels)


def confidences(logits: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """float32 at `size`: the softmax probability of the class that `best_classes` gives."""
    cells = _Cells(logits, size)
    everywhere = np.ones(np.add(logits.shape[:2], 1), np.float32)
    pixels = cells.filled(everywhere)
    for row, column, values in cells.interpolated(everywhere):
        values = np.ascontiguousarray(np.moveaxis(values, -1, 0))
        pixels[row, :, column] = 1 / np.exp(values - values.max(0)).sum(0)
    return cells.image(pixels)


class _Cells:
    def __init__(self, logits: np.ndarray, size: Sequence[int]) -> None:
        self._logits = logits
        self._down, self._across = map(_axis, logits.shape[:2], size)
        self._slots = self._down.weights.shape[1], self._across.weights.shape[1]

    def filled(self, values: np.ndarray) -> np.ndarray:
        """(cells down, slots, cells across, slots), with one value in each cell."""
        pixels = values.repeat(self._slots[1], 1).repeat(self._slots[0], 0)
        return pixels.reshape(len(values), self._slots[0], -1, self._slots[1])

    def interpolated(self, chosen: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """In parts: the cells' rows and columns, and their (cells, slots, slots, classes)."""
        height, width, classes = self._logits.shape
        rows, columns = chosen.nonzero()
        step = max(1, VALUES_AT_ONCE // (self._slots[0] * self._slots[1] * classes))
        for start in range(0, len(rows), step):
            row, column = rows[start : start + step], columns[start : start + step]
            corners = self._logits[
                (row[:, None, None] + [[-1], [0]]).clip(0, height - 1),
                (column[:, None, None] + [-1, 0]).clip(0, width - 1),
            ]
            edges = self._across.weights[column, None] @ corners
            values = self._down.weights[row] @ edges.reshape(len(row), 2, -1)
            yield row, column, values.reshape(len(row), *self._slots, classes)

    def image(self, pixels: np.ndarray) -> np.ndarray:
        image = pixels.reshape(len(pixels) * self._slots[0], -1)
        return image.take(self._down.places, 0).take(self._across.places, 1)


@lru_cache(64)
def _axis(coarse: int, fine: int) -> _Axis:
    position = (np.arange(fine) + 0.5) * coarse / fine + 0.5
    cell = position.astype(int)
    slot = np.arange(fine) - np.searchsorted(cell, cell)
    weights = np.zeros((coarse + 1, slot.max() + 1, 2), np.float32)
    weights[cell, slot] = np.stack([1 - position % 1, position % 1], -1)
    return _Axis(weights, cell * weights.shape[1] + slot)
