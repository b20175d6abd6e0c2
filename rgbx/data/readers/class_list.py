"""classes.txt: a name on each line, with or without its label value."""

import posixpath
import re

from rgbx.data.readers.split_lists import read_lines
from rgbx.frames.files import Files
from rgbx.frames.pairs import naming_file

FILE_NAMES = ("classes.txt", "class_names.txt")
LABELME_IGNORE = "__ignore__"
_NUMBERED = (
    re.compile(r"(?P<id>[0-9]+)[\s,:;=]+(?P<name>.+)"),
    re.compile(r"(?P<name>.+?) *[\t,:;=] *(?P<id>[0-9]+)"),
)


def read_class_list(files: Files) -> tuple[list[str] | None, list[int] | None]:
    """The names if the data has one such list, and their values if the list gives them."""
    lists = [file for key, file in files.items() if posixpath.basename(key).lower() in FILE_NAMES]
    if len(lists) != 1:
        return None, None
    with naming_file(lists[0].name):
        lines = [line for line in read_lines(lists[0]) if line != LABELME_IGNORE]
    for pattern in _NUMBERED:
        matches = [match for line in lines if (match := pattern.fullmatch(line))]
        if lines and len(matches) == len(lines):
            ids, names = zip(
                *sorted((int(match["id"]), match["name"]) for match in matches), strict=True
            )
            return list(names), list(ids)
    return lines, None
