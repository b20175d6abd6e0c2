"""Whether the labels still mean what the settings say, as far as a class table tells."""

from collections.abc import Iterator
from contextlib import suppress

from rgbx.base.errors import Problem, RgbxError
from rgbx.data.annotations.class_names import comparable
from rgbx.data.annotations.table_files import CVAT_TABLE, shared_table, table_files
from rgbx.data.readers.raw import RawData
from rgbx.frames.labels import LabelScheme


def renumbered(data: RawData, labels: LabelScheme) -> Iterator[Problem]:
    """A tool may number the classes anew in each export. A class that was renamed is no fault."""
    table = None
    if not all(frame.table for frame in data.frames()):
        with suppress(RgbxError):  # the settings may have been written for that reason
            table = shared_table(data.files)
    if not table:
        return
    own = {comparable(name): index for index, name in enumerate(labels.classes)}
    shared = [(row, own[key]) for row, key in enumerate(map(comparable, table.names)) if key in own]
    if table.ids:
        moved = [
            (row, i) for row, i in shared if table.ids[row] != labels.ids[i] and not table.colours
        ]
    elif table.colours:
        moved = [
            (row, i)
            for row, i in shared
            if labels.colours[i] in table.colours and table.colours[row] != labels.colours[i]
        ]
    else:
        shared = [(row, i) for row, i in shared if labels.classes[i] != labels.background]
        ordered = sorted(shared, key=lambda pair: labels.ids[pair[1]])
        moved = [pair for pair, other in zip(shared, ordered, strict=True) if pair != other]
    if moved:
        yield Problem(
            table.source,
            f"gives {table.names[moved[0][0]][:80]!r} another value than the settings do. If the "
            "labels follow it, correct data.label_ids or data.colours; else correct this file.",
        )


def unannotated_export(data: RawData, empty_frames: int) -> Iterator[Problem]:
    """CVAT writes a mask for every frame of a task."""
    tables = [file for file in table_files(data.files).values() if file.name.endswith(CVAT_TABLE)]
    if tables and 2 * empty_frames > len(data.frames()):
        yield Problem(
            tables[0].name,
            f"comes with {empty_frames} masks in which nothing is marked. Set data.empty_labels to "
            "unlabelled, or to background if those frames were looked at.",
        )
