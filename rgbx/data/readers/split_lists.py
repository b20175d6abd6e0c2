"""Split lists, in the spellings in which they are found."""

import csv
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterator

from rgbx.base.errors import RgbxError
from rgbx.frames.decoding import SUFFIXES
from rgbx.frames.files import File

SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
MIRRORED = "_flip"
"""MFNet's list names a mirror image of every frame. Training mirrors frames by itself."""
HEADING = r"(?i:(?:file|frame|image|rgb|recording)(?:[ _]?(?:name|id|path))?s?|name|path|id)"
FIRST_LINES, LONGEST_LINE = 5, 10_000
_FIRST_FILE = re.compile(rf"(.+?)(?:{'|'.join(map(re.escape, SUFFIXES))})(?:[\s,;\"]|$)", re.I)


def read_text(file: File) -> str:
    try:
        return unicodedata.normalize("NFC", file.read().decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise RgbxError("is not UTF-8 text. Save it as UTF-8.") from None


def read_lines(file: File) -> list[str]:
    lines = (line.strip() for line in read_text(file).splitlines())
    return [line for line in lines if line]


def read_list(file: File) -> list[str]:
    """The lines; or if a table has a heading such as `name`, the column below it."""
    lines = read_lines(file)
    for position, line in enumerate(lines[:FIRST_LINES]):
        delimiter = max(",;\t", key=line.count)
        headings = [cell.strip('" ') for cell in line.split(delimiter)]
        columns = [i for i, cell in enumerate(headings) if re.fullmatch(HEADING, cell)]
        if columns and len(headings) > 1:
            column = next((i for i in columns if headings[i].lower() != "id"), columns[0])
            rows = (
                next(csv.reader([one[:LONGEST_LINE]], delimiter=delimiter))
                for one in lines[position + 1 :]
            )
            return [row[column].strip() for row in rows if row[column:]]
    return lines


def spellings(line: str, role_folders: Collection[str]) -> Iterator[str]:
    """The names that a line may stand for, the most literal first.

    A line is a name or a file's path, and further columns may follow it.
    """
    yield line
    column = line.split("\t")[0].strip().replace("\\", "/")
    file = _FIRST_FILE.match(column)
    path = posixpath.normpath((file[1] if file else column).strip('"'))
    parts = [part for part in path.split("/") if part not in role_folders]
    for start in range(len(parts)):
        yield "/".join(parts[start:])
    yield re.split("[,;]", line)[0].strip('" ')
