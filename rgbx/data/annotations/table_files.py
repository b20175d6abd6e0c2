"""Which class table holds for which label file."""

import posixpath
import re
from pathlib import PurePosixPath

from rgbx.data.annotations.class_tables import ClassTable, read_class_table
from rgbx.frames.files import File, Files
from rgbx.frames.opening import naming_file

CVAT_TABLE = "labelmap.txt"
_NAMES = r"_?classes|class_?(?:names|dict|map|list)|label_?(?:names|map|colou?rs)|id2label"
_TABLE = re.compile(
    rf"(?P<scope>.*/|)(?:{_NAMES})\.(?:txt|[ct]sv|json|ya?ml)|(?P<frame>.+)[-_.](?:label|class)_names\.txt",
    re.IGNORECASE,
)
_SUFFIXES = (".txt", ".csv", ".tsv", ".json", ".yaml", ".yml")


def table_files(files: Files) -> dict[str, File]:
    """By the folder, or the label file without its suffix, that each stands for."""
    found: dict[str, File] = {}
    texts = (key for key, file in files.items() if file.suffix in _SUFFIXES)
    for key in sorted(texts, key=lambda key: not key.endswith(CVAT_TABLE)):
        if match := _TABLE.fullmatch(_known_name(key, files[key])):
            found.setdefault(match["frame"] or match["scope"].removesuffix("/"), files[key])
    return found


def _known_name(key: str, file: File) -> str:
    """LabelMe's labels.txt is a table. Another file of that name may list the label files."""
    if posixpath.basename(key) != "labels.txt":
        return key
    with naming_file(file.name):
        return (
            key.removesuffix("labels.txt") + "classes.txt"
            if b"_background_" in file.read()
            else key
        )


def shared_table(files: Files) -> ClassTable | None:
    """The data's only table, or one of several equal ones."""
    tables = [read_class_table(file) for file in table_files(files).values()]
    return tables[0] if tables and all(one[1:] == tables[0][1:] for one in tables) else None


def own_tables(files: Files) -> dict[File, ClassTable] | None:
    """Where tables differ, the nearest one of each file below any. None where they do not."""
    listed = table_files(files)
    if len(listed) < 2:
        return None
    tables = {scope or ".": read_class_table(file) for scope, file in listed.items()}
    if len({repr(table[1:]) for table in tables.values()}) == 1:
        return None
    nearest = {}
    for key, file in files.items():
        scopes = [posixpath.splitext(key)[0], *map(str, PurePosixPath(key).parents)]
        if table := next(filter(None, map(tables.get, scopes)), None):
            nearest[file] = table
    return nearest
