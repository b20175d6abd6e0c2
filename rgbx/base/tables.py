"""Rows of cells as Markdown and as CSV, in which text stays text. The first row is the heading."""

import csv
import io
import re
from collections.abc import Sequence

Grid = Sequence[Sequence[object]]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_markdown(rows: Grid) -> str:
    """Padded, so that it also reads well on a terminal."""
    cells = [
        [re.sub(r"([|<\\`*]|\](?=\())", r"\\\1", " ".join(str(cell).split())) for cell in row]
        for row in rows
    ]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def as_csv(rows: Grid) -> str:
    """A leading apostrophe keeps a spreadsheet from running a text as a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [
            f"'{c}" if isinstance(c, str) and c.lstrip(" ").startswith(FORMULA_STARTS) else c
            for c in row
        ]
        for row in rows
    )
    return text.getvalue()
