"""Working out the classes, from class tables and from the values in the labels."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from rgbx.base.errors import RgbxError
from rgbx.base.sampling import even_sample
from rgbx.data.annotations.class_names import (
    BACKGROUND,
    Renaming,
    comparable,
    is_background,
    is_left_over,
    renamed,
)
from rgbx.data.annotations.class_tables import ClassTable
from rgbx.data.annotations.table_files import shared_table
from rgbx.data.detection.label_values import Value, count_values
from rgbx.data.readers.raw import RawData
from rgbx.data.settings import DataSettings

USUAL_IGNORE = 255
SAMPLED_LABELS = 24


def detect_classes(data: RawData, given: DataSettings) -> dict[str, Any]:
    masks = [frame for frame in data.frames() if not frame.table]
    if not masks:
        return _named(data, given)
    table = ClassTable("", given.classes) if given.classes else shared_table(data.files)
    if not table and len(masks) < len(data.frames()):
        raise RgbxError(
            f"Some labels name their classes, and masks such as {masks[0].label.name} do not. "
            "Add a classes.txt that names the masks' values."
        )
    values = count_values(masks, data.problems, given.thin_classes)
    coloured = any(isinstance(value, tuple) for value in values)
    found = (_by_colour if coloured else _by_id)(values, table, given)
    if len(found["classes"]) < 2:
        raise RgbxError(
            f"The labels hold only {sorted(values, key=str)}, and training needs two classes."
        )
    return found


def counted_from_zero(data: RawData, given: DataSettings) -> dict[str, Any]:
    """Some copies of a public data set have every class one lower, and 255 for unlabelled."""
    labels, frames = given.label_scheme(), data.frames()
    if given.label_ids or given.classes or labels.ids[0] != 1 or not data.folders:
        return {}
    sample = even_sample(frames, SAMPLED_LABELS)
    if USUAL_IGNORE not in count_values(sample, [], thin_classes=True):
        return {}
    values = count_values(frames, [], thin_classes=True)
    if 0 not in values or labels.ids[-1] in values:
        return {"ignore": [0, USUAL_IGNORE]}
    return {"label_ids": [value - 1 for value in labels.ids], "ignore": [USUAL_IGNORE]}


def _named(data: RawData, given: DataSettings) -> dict[str, Any]:
    """In the order of a table that has them all, or else in the alphabet's."""
    tables = {id(frame.table): frame.table for frame in data.frames() if frame.table}
    listed = None if given.classes else shared_table(data.files)
    lists = [
        _distinct(table.names, given.rename) for table in ([listed] if listed else tables.values())
    ]
    every = _distinct([name for names in lists for name in names], {})
    longest = max(lists, key=len)
    names = given.classes or (
        longest if len(longest) == len(every) else sorted(every, key=comparable)
    )
    background = given.background or next(filter(is_background, names), None)
    if not given.classes:
        names = [BACKGROUND, *(name for name in names if not is_background(name))]
        background = BACKGROUND
    if len(names) < 2:
        raise RgbxError("The labels mark no class, and training needs one beside the background.")
    return {"classes": names, "label_ids": list(range(len(names))), "background": background}


def _distinct(names: list[str], renaming: Renaming) -> list[str]:
    kept: dict[str, str] = {}
    for name in filter(None, (renamed(name, renaming) for name in names)):
        kept.setdefault(BACKGROUND if is_background(name) else comparable(name), name)
    return list(kept.values())


def _by_colour(
    values: Counter[Value], table: ClassTable | None, given: DataSettings
) -> dict[str, Any]:
    ignore = given.ignore or []
    present = sorted({v if isinstance(v, tuple) else (v, v, v) for v in values})
    stated = given.colours or (table.colours if table else None)
    colours = stated or [list(colour) for colour in present if list(colour) not in ignore]
    if table and not stated:
        raise RgbxError(
            f"The labels are colour-coded, and nothing tells which class has which of {colours}. "
            "Set data.classes, and data.colours in the same order."
        )
    names = table.names if table else [f"colour_{r}_{g}_{b}" for r, g, b in colours]
    if table and not given.classes and not given.colours:
        kept = [
            (name, colour)
            for name, colour in zip(names, colours, strict=True)
            if colour not in ignore
        ]
        names, colours = [name for name, _ in kept], [colour for _, colour in kept]
    found = _with_background(names, 0 if colours[:1] == [[0, 0, 0]] else None, bool(table))
    return found | {"colours": colours, "ignore": ignore}


def _by_id(values: Counter[Value], table: ClassTable | None, given: DataSettings) -> dict[str, Any]:
    ignore = given.ignore or []
    present = sorted(value for value in values if isinstance(value, int) and value not in ignore)
    commonest, pixels = (values.most_common(1) or [(0, 0)])[0]
    dominant = commonest if 2 * pixels > values.total() and commonest in present else None
    stated = given.label_ids or (table.ids if table else None)
    # In a mask of two values, 255 is a class.
    apart = len(present) > 2 and present[-1] == USUAL_IGNORE and present[-2] < 127
    if given.ignore is None and apart and USUAL_IGNORE not in (stated or ()):
        if dominant == USUAL_IGNORE:
            raise RgbxError(
                f"255 covers {pixels / values.total():.0%} of the labels. If it is the background, "
                "set data.ignore to []. If it means unlabelled, set data.ignore to [255]."
            )
        ignore = [present.pop()]
    rest = USUAL_IGNORE if dominant == USUAL_IGNORE else 0
    if commonest in ignore and 2 * values[0] < values.total() - pixels < pixels:
        rest = -1  # only objects are labelled, and 0 is one of them
    names = list(table.names) if table else []
    ids = list(stated or (_ids_of(table, present, dominant) if table else present))
    if table and table.source and not given.label_ids:
        _check_not_shifted(table, ids, present, dominant)
    if not table:
        names = [f"class_{value}" for value in ids]
    elif not given.classes and len(names) == len(ids):
        rows = [row for row in zip(names, ids, strict=True) if row[1] not in ignore]
        names, ids = [name for name, _ in rows], [value for _, value in rows]
    if table and dominant == rest and rest not in ids and not any(map(is_background, names)):
        names, ids = [BACKGROUND, *names], [rest, *ids]
    found = _with_background(
        names, ids.index(rest) if rest in ids[: len(names)] else None, bool(table)
    )
    if table and table.colours and len(table.colours) == len(names):
        found["colours"] = table.colours
    return found | {"label_ids": ids, "ignore": [value for value in ignore if value not in ids]}


def _ids_of(table: ClassTable, present: list[int], dominant: Value | None) -> list[int]:
    """For names without values."""
    names, count = table.names, len(table.names)
    if dominant == 0 and table.source and not is_left_over(names[0]):
        start = f"0 covers most of the labels, and {table.source} starts with {names[0][:80]!r}."
        raise RgbxError(
            f"{start} If 0 is the background, set data.label_ids to "
            f"{_numbered(names, 0, range(1, count + 1))}. "
            f"If it is that class, to {[*range(count)]}."
        )
    if dominant == USUAL_IGNORE:
        objects, wanted = present[:-1], sum(not is_background(name) for name in names)
        if len(objects) == wanted:
            return _numbered(names, USUAL_IGNORE, objects)
        choices = [_numbered(names, USUAL_IGNORE, range(first, first + count)) for first in (0, 1)]
        if objects[:1] == [0] and objects[-1] < wanted:
            return choices[0]
        raise RgbxError(
            f"Beside 255 the labels hold {objects}, for {wanted} classes. Set data.label_ids to "
            f"each name's value: {choices[1]} if they count from 1."
        )
    if len(present) == count:
        return present
    if present[:1] == [0] and present[-1] < count:
        return list(range(count))
    raise RgbxError(
        f"There are {count} class names, and the labels hold the values {present}. Set "
        "data.label_ids to each class's value, and data.ignore to the values that are no class."
    )


def _check_not_shifted(
    table: ClassTable, ids: list[int], present: list[int], dominant: Value | None
) -> None:
    for name, value in zip(table.names, ids, strict=True):
        if is_background(name) and value not in present and dominant == value + 1:
            raise RgbxError(
                f"{table.source} gives the background {value}, which no label holds, and "
                f"{dominant} covers most of them. If they count one higher, set data.label_ids to "
                f"{[one + 1 for one in ids]}, and correct any values in that file; else to {ids}."
            )


def _numbered(names: list[str], background: int, others: Iterable[int]) -> list[int]:
    values = iter(others)
    return [background if is_background(name) else next(values) for name in names]


def _with_background(names: list[str], position: int | None, are_named: bool) -> dict[str, Any]:
    """`position` is that of the value which usually is the background."""
    if position is not None and not are_named:
        names[position] = BACKGROUND
    usual = None if position is None else names[position]
    return {"classes": names, "background": next(filter(is_background, names), usual)}
