"""Class tables as people type them: names, each with or without a label value and a colour."""

import csv
import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from ruamel.yaml import YAML, YAMLError

from rgbx.base.errors import RgbxError, first_line
from rgbx.data.readers.split_lists import read_lines, read_text
from rgbx.frames.files import File
from rgbx.frames.opening import naming_file

LABELME_IGNORE = "__ignore__"
LARGEST_TABLE, LONGEST_LINE = 2**17, 2000
"""Characters."""
DELIMITERS = "\t|;:=,"
FORM = "Give a name on each line, alone or with its value, as in `2 person`."

_HEADINGS = {
    "id": r"(class|label|category|pixel|train)? ?(ids?|index|idx|values?|number|no|nr)|#|pixel",
    "name": r"(class|label|category|object)? ?names?|class(es)?|labels?|categor(y|ies)",
    "colour": r"colou?r( ?rgb| ?hex)?|rgb|hex|r|g|b|red|green|blue",
}
_NUMBER = r"[-+]?[0-9]{1,9}(?:\.0+|(?:\.[0-9]+)?[eE]\+?0?[0-4])?"
_COMMENT = re.compile(r"#(?![0-9a-fA-F]{6}\b|N/A|[A-Z/0]+[!?])|//|```|sep=.$")
"""Neither a colour nor a spreadsheet's #REF! is one."""
_HEX = re.compile(r"#([0-9a-f]{2})([0-9a-f]{2})([0-9a-f]{2})\b", re.IGNORECASE)
_TRIPLE = re.compile(r"(?:rgb)?[(\[]? *([0-9]+)[, ]+([0-9]+)[, ]+([0-9]+) *[)\]]?", re.IGNORECASE)
_VALUE = rf"(?:{_NUMBER}|#[0-9a-fA-F]{{6}})"
_WITH_SPACES = re.compile(rf"((?:{_VALUE}[.)]? +(?:- +)?)*)(.+?)((?: +{_VALUE})*)")


class ClassTable(NamedTuple):
    source: str
    names: list[str]
    ids: list[int] | None = None
    colours: list[list[int]] | None = None


class _Row(NamedTuple):
    name: str
    id: int | None
    colour: list[int] | None


def read_class_table(file: File) -> ClassTable:
    with naming_file(file.name):
        if len(text := read_text(file)) > LARGEST_TABLE:
            raise RgbxError(f"has more than {LARGEST_TABLE:,} characters, the limit for classes.")
        structured = file.suffix in (".json", ".yaml", ".yml")
        cells = (
            _entries(text, file.suffix)
            if structured
            else _without_heading(_cells(read_lines(file)))
        )
        rows = [row for row in map(_row, cells) if row.name != LABELME_IGNORE]
        rows = [row for row in rows if row.id is None or row.id >= 0]
        if not rows:
            raise RgbxError(f"names no class. {FORM}")
        for part in ("id", "colour"):
            lacking = [row.name for row in rows if getattr(row, part) is None]
            if 0 < len(lacking) < len(rows):
                raise RgbxError(f"has no {part} for {lacking[0][:80]!r}, but for others. {FORM}")
        rows.sort(key=lambda row: row.id or 0)
        ids = [row.id for row in rows if row.id is not None]
        colours = [row.colour for row in rows if row.colour]
        return ClassTable(file.name, [row.name for row in rows], ids or None, colours or None)


def _cells(lines: list[str]) -> list[list[str]]:
    if max(map(len, lines), default=0) > LONGEST_LINE:
        raise RgbxError(f"has a line of more than {LONGEST_LINE:,} characters. {FORM}")
    lines = [re.sub(r"\s+#\s.*", "", line) for line in lines if line.strip(f'{DELIMITERS}"- ')]
    lines = [line for line in lines if not _COMMENT.match(line)]
    if len(lines) == 1 and not re.search(r"[,;] *[0-9]|^[0-9]|name", lines[0]):
        lines = re.split(" *[,;] *", lines[0].strip(",;"))
    for delimiter in DELIMITERS:
        if 2 * sum(delimiter in line for line in lines) > len(lines):
            rows = (
                next(csv.reader([one], delimiter=delimiter, skipinitialspace=True)) for one in lines
            )
            return [[cell.strip() for cell in row] for row in rows]
    return _at_spaces(lines) or [[line.strip('"')] for line in lines]


def _at_spaces(lines: list[str]) -> list[list[str]]:
    """Empty unless every line but a heading has a number, since names have spaces too."""
    parts = [match.groups() for line in lines if (match := _WITH_SPACES.fullmatch(line))]
    plain = [name for before, name, after in parts if not before and not after]
    if plain and plain[0] == lines[0] and _columns(lines[0].split()):
        parts, plain = parts[1:], plain[1:]
    if plain and 2 * sum(bool(before) for before, _, _ in parts) > len(lines):
        raise RgbxError(f"has no value for {plain[0][:80]!r}. {FORM}")
    if plain or len({name for _, name, _ in parts}) < len(parts):  # as in `zone 1`, `zone 2`
        return []
    return [
        [*re.findall(r"[-#]?\w+", before), name, *after.split()] for before, name, after in parts
    ]


def _without_heading(rows: list[list[str]]) -> list[list[str]]:
    """A heading chooses the columns, and lines above it are a title."""
    if rows and len(rows[0]) == 1 and re.fullmatch(_HEADINGS["id"], rows[0][0].lower()):
        return []
    for position, row in enumerate(rows):
        if (columns := _columns(row)) and (len(row) > 1 or position == 0):
            return [[one[i] for i in columns if i < len(one)] for one in rows[position + 1 :]]
    return rows


def _columns(row: Sequence[str]) -> list[int]:
    """Those of the name, the value and the colour, if the row is a heading."""
    if any(re.fullmatch(_NUMBER, one) or _HEX.match(one) or _TRIPLE.match(one) for one in row):
        return []
    plain = [re.sub(r"[-_ .]+", " ", cell.lower()).strip() for cell in row]
    found = {
        part: [i for i, cell in enumerate(plain) if re.fullmatch(pattern, cell)]
        for part, pattern in _HEADINGS.items()
    }
    if len(found["id"]) > 1:
        raise RgbxError(
            f"has values under both {' and '.join(row[i] for i in found['id'])}. Keep one."
        )
    # In `label,name`, one of the two holds the values.
    names = found["name"][: 1 if found["id"] else 2]
    channels = sorted(found["colour"], key=lambda i: "rgb".find(plain[i][:1]))
    return [*names, *found["id"], *channels] if names else []


def _row(cells: list[str]) -> _Row:
    names, numbers, colour = [], [], None
    for cell in filter(None, cells):
        if match := _HEX.fullmatch(cell):
            colour = [int(part, 16) for part in match.groups()]
        elif len(cells) > 1 and (match := _TRIPLE.fullmatch(cell)):
            colour = [int(part) for part in match.groups()]
        elif len(cells) > 1 and re.fullmatch(_NUMBER, cell):
            numbers.append(int(float(cell)))
        else:
            names.append(" ".join(cell.split()))
    if len(numbers) in (3, 4) and not colour:
        numbers, colour = numbers[:-3], numbers[-3:]
    if not names or len(numbers) > 1 or max(colour or [0]) > 255:
        raise RgbxError(f"has the line {', '.join(cells)[:80]!r}, which is no class. {FORM}")
    return _Row(names[0], numbers[0] if numbers else None, colour)


def _entries(text: str, suffix: str) -> list[list[str]]:
    """A list or a mapping, perhaps below a key such as `names`. Numbers are read as text."""
    try:
        as_json = partial(json.loads, parse_int=str, parse_float=str)
        content = as_json(text) if suffix == ".json" else YAML(typ="base").load(text)
    except (ValueError, YAMLError, RecursionError) as error:
        raise RgbxError(f"cannot be parsed ({first_line(error)}).") from None
    for key in ("names", "classes", "labels", "categories", "id2label"):
        if isinstance(content, dict) and isinstance(content.get(key), list | dict):
            content = content[key]
    if isinstance(content, dict):
        return [[key, *_fields(value)] for key, value in content.items()]
    return [_fields(entry) for entry in content] if isinstance(content, list) else []


def _fields(entry: Any) -> list[str]:
    if not isinstance(entry, dict):
        return [_as_cell(entry)]
    values = list(entry.values())
    return [
        _as_cell(values[column])
        for column in _columns([*map(str, entry), "name"])
        if column < len(values)
    ]


def _as_cell(value: Any) -> str:
    if isinstance(value, list):
        return " ".join(part for part in value if isinstance(part, str))
    return value if isinstance(value, str) else ""
