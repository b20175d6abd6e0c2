"""Scoring masks from any source against label files."""

import posixpath
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgbx.base.errors import DataError, Problem, RgbxError
from rgbx.base.parallel import ordered_map
from rgbx.base.progress import progress
from rgbx.data.checks.palettes import Palette, Palettes, used_palette
from rgbx.data.datasets import subset_of
from rgbx.data.readers.split_lists import MIRRORED, read_list, spellings
from rgbx.data.settings import DataSettings
from rgbx.evaluation.accumulator import ALL, MetricAccumulator
from rgbx.evaluation.metrics import confusion
from rgbx.frames.decoding import SUFFIXES
from rgbx.frames.files import File, list_files, with_archives_opened
from rgbx.frames.labels import IGNORE, LabelScheme
from rgbx.frames.opening import FileError, naming_file, open_values
from rgbx.frames.preprocessing import resize_label
from rgbx.prediction.outputs import CONFIDENCE, OVERLAYS

LOSSY = (".jpg", ".jpeg")
COUNTING = (
    "Files are taken to count the classes from 1, with 0 ignored. For those that count from 0, "
    "with 255 ignored, pass --indices (the masks) or --label-indices (the labels)."
)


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
        if masks.keys().isdisjoint(truths) and "/" in missing[0] + next(iter(masks)):
            raise RgbxError(
                f"The labels are named like {missing[0]}, and the masks like {next(iter(masks))}. "
                "Give the folders that hold the labels and the masks themselves."
            )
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


def score_masks(
    pairs: list[MaskPair], data: DataSettings, mask_indices: bool, label_indices: bool
) -> MetricAccumulator:
    """A mask's pixel that holds an ignored value is a miss, unless its label is ignored too."""
    labels = data.label_scheme()
    classes = len(labels.classes)
    from_zero = labels.model_copy(update={"ids": list(range(classes)), "ignore": [IGNORE]})
    schemes = [from_zero if wanted else labels for wanted in (mask_indices, label_indices)]

    def count(pair: MaskPair) -> tuple[np.ndarray, list[Palette]]:
        (mask, label), palettes = zip(*map(_read, pair[1:], schemes), strict=True)
        if data.known and mask.shape == data.known.size:
            label = resize_label(label, mask.shape)
        if mask.shape != label.shape:
            sizes = ("x".join(map(str, image.shape)) for image in (mask, label))
            message = "is {} and its label {} (height x width). Save masks at the labels' size."
            raise FileError(Problem(pair.prediction.name, message.format(*sizes)))
        return confusion(label, np.minimum(mask, classes), classes + 1)[:classes], list(palettes)

    def attempt(pair: MaskPair) -> tuple[np.ndarray, list[Palette]] | Problem:
        try:
            return count(pair)
        except FileError as error:
            return error.problem

    metrics, problems, seen = MetricAccumulator(), [], (Palettes(), Palettes())
    counted = progress(ordered_map(attempt, pairs), len(pairs), "score")
    for position, (pair, outcome) in enumerate(zip(pairs, counted, strict=True)):
        if isinstance(outcome, Problem):
            problems.append(outcome)
            continue
        metrics.add_frame(position, pair.name, outcome[0], subset_of(data.dataset, pair.name))
        for palettes, file, palette in zip(seen, pair[1:], outcome[1], strict=True):
            problems += palettes.add(file.name, palette)
    for palettes, scheme in zip(seen, schemes, strict=True):
        problems += palettes.out_of_order(scheme)
    from_one = labels.ids == list(range(1, classes + 1))
    if problems:
        undeclared = from_one and any("undeclared" in problem.message for problem in problems)
        raise RgbxError(f"{DataError(problems)}" + (f"\n{COUNTING}" if undeclared else ""))
    if from_one and _is_miscounted(metrics.matrices[ALL], IGNORE in labels.ignore):
        raise RgbxError(f"The masks or the labels seem to be off by one. {COUNTING}")
    return metrics


def _read(file: File, labels: LabelScheme) -> tuple[np.ndarray, Palette]:
    picture = open_values(file).picture
    with naming_file(file.name):
        if file.suffix in LOSSY:
            raise RgbxError("is a JPEG, which alters class values. Save masks as PNG.")
        return labels.indices(picture), used_palette(picture)


def _is_miscounted(matrix: np.ndarray, void_is_255: bool) -> bool:
    """With ids from 1 and 0 ignored, files of 0 to N - 1 are valid, and name the wrong classes."""
    last_labelled, last_predicted = matrix[-1].any(), matrix[:, -2].any()
    if void_is_255 and not last_labelled and not last_predicted:
        return True
    below, above = (np.roll(matrix, way, axis=1).trace() > matrix.trace() for way in (1, -1))
    return bool((below and not last_predicted) or (above and not last_labelled))


def _by_name(path: Path) -> dict[str, File]:
    if not path.exists():
        raise RgbxError(f"{path} does not exist.")
    files = {
        key: file
        for key, file in with_archives_opened(list_files(path)).items()
        if file.suffix in SUFFIXES and not key.startswith((f"{OVERLAYS}/", f"{CONFIDENCE}/"))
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
    with naming_file(str(path)):
        if not path.is_file():
            raise RgbxError("is not a file.")
        names = set()
        for line in read_list(File(str(path))):
            spelt = [
                form for name in spellings(line, ()) for form in (name, name.removesuffix(MIRRORED))
            ]
            name = next((name for name in spelt if name in labels), None)
            if name is None:
                raise RgbxError(f"names {line!r}, which has no label.")
            names.add(name)
        if not names:
            raise RgbxError("names no frame.")
    return sorted(names)
