"""Rows of cells as Markdown and as CSV, in which text stays text. The first row is the heading."""

import csv
import io
import re
from collections.abc import Sequence

from tabulate import tabulate

Grid = Sequence[Sequence[object]]
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_markdown(rows: Grid) -> str:
    """Padded, so that it also reads well on a terminal."""
    cells = [
        [re.sub(r"([|<\\`*]|\](?=\())", r"\\\1", " ".join(str(cell).split())) for cell in row]
        for row in rows
    ]
    return tabulate(cells, "firstrow", "github", disable_numparse=True)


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
