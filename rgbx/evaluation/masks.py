"""Scoring masks from any source against label files."""

import posixpath
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgbx.data.datasets import subset_of
from rgbx.data.files import File, list_files, with_archives_opened
from rgbx.data.images import SUFFIXES
from rgbx.data.inputs import resize_label
from rgbx.data.labels import IGNORE, LabelScheme
from rgbx.data.lists import read_lines, spellings
from rgbx.data.pairs import FileError, blaming, open_source
from rgbx.data.raw import DataError, Problem
from rgbx.data.settings import DataSettings
from rgbx.errors import RgbxError
from rgbx.evaluation.metrics import confusion
from rgbx.evaluation.tally import ALL, Tally
from rgbx.parallel import ordered_map
from rgbx.progress import progress

LOSSY = (".jpg", ".jpeg")


class MaskPair(NamedTuple):
    name: str
    prediction: File
    label: File


def pair_masks(predictions: Path, labels: Path, listed: Path | None = None) -> list[MaskPair]:
    """Every label needs its mask, since a score of part of a split would pass for the whole."""
    masks, truths = _by_name(predictions), _by_name(labels)
    if predictions.is_file() and labels.is_file() and len(masks) == len(truths) == 1:
        masks = dict(zip(truths, masks.values(), strict=True))
    names = _listed(listed, truths) if listed else list(truths)
    if missing := [name for name in names if name not in masks]:
        raise RgbxError(
            f"{len(missing)} of {len(names)} labels have no mask of the same name in "
            f"{predictions}, such as {truths[missing[0]].name}; "
            f"the masks are named like {next(iter(masks))}."
            + ("" if listed else " To score some of the labels, name them in a file for --list.")
        )
    if not listed and (spare := [name for name in masks if name not in truths]):
        raise RgbxError(
            f"{len(spare)} masks have no label in {labels}, such as {masks[spare[0]].name}. "
            "To score some of the masks, name them in a file for --list."
        )
    return [MaskPair(name, masks[name], truths[name]) for name in names]


def score_masks(pairs: list[MaskPair], data: DataSettings, indices: bool = False) -> Tally:
    """A mask's pixel that holds an ignored value is a miss, unless its label is ignored too."""
    labels = data.label_scheme()
    classes = len(labels.classes)
    spelling = labels
    if indices:
        spelling = labels.model_copy(update={"ids": list(range(classes)), "ignore": [IGNORE]})

    def count(pair: MaskPair) -> np.ndarray | Problem:
        try:
            label, mask = _read(pair.label, labels), _read(pair.prediction, spelling)
        except FileError as error:
            return error.problem
        if data.known and mask.shape == data.known.size:
            label = resize_label(label, mask.shape)
        if mask.shape != label.shape:
            sizes = ("x".join(map(str, image.shape)) for image in (mask, label))
            message = "is {} and its label {} (height x width). Save masks at the labels' size."
            return Problem(pair.prediction.name, message.format(*sizes))
        return confusion(label, np.minimum(mask, classes), classes + 1)[:classes]

    tally, problems = Tally(), []
    counted = progress(ordered_map(count, pairs), len(pairs), "score")
    for position, (pair, matrix) in enumerate(zip(pairs, counted, strict=True)):
        if isinstance(matrix, Problem):
            problems.append(matrix)
        else:
            tally.add_frame(position, pair.name, matrix, subset_of(data.dataset, pair.name))
    if problems:
        raise DataError(problems)
    if not indices and _fits_better_as_indices(tally.matrices[ALL], labels):
        raise RgbxError(
            "The masks' values are one below those of the labels. "
            "If they count the classes from 0, pass --indices."
        )
    return tally


def _read(file: File, labels: LabelScheme) -> np.ndarray:
    picture = open_source(file).picture
    with blaming(file.name):
        if file.suffix in LOSSY:
            raise RgbxError("is a JPEG, which alters class values. Save masks as PNG.")
        return labels.indices(picture)


def _fits_better_as_indices(matrix: np.ndarray, labels: LabelScheme) -> bool:
    """With ids from 1 and 0 ignored, masks of 0 to N - 1 are valid, and nearly all wrong."""
    if labels.ids != list(range(1, len(matrix) + 1)) or matrix[:, -2].any():
        return False
    return bool(np.roll(matrix, 1, axis=1).trace() > matrix.trace())


def _by_name(path: Path) -> dict[str, File]:
    if not path.exists():
        raise RgbxError(f"{path} does not exist.")
    files = {
        k: f for k, f in with_archives_opened(list_files(path)).items() if f.suffix in SUFFIXES
    }
    if not files:
        raise RgbxError(f"{path} holds no image files.")
    top = posixpath.commonpath([posixpath.dirname(key) for key in files])
    names = [posixpath.splitext(posixpath.relpath(key, top or "."))[0] for key in files]
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise RgbxError(f"{path} holds {times} images called {name}. Keep one.")
    return dict(zip(names, files.values(), strict=True))


def _listed(path: Path, labels: dict[str, File]) -> list[str]:
    with blaming(str(path)):
        names = set()
        for line in read_lines(File(str(path))):
            name = next((name for name in spellings(line, ()) if name in labels), None)
            if name is None:
                raise RgbxError(f"names {line!r}, which has no label.")
            names.add(name)
        if not names:
            raise RgbxError("names no frame.")
    return sorted(names)
