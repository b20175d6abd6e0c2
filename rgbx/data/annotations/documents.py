"""Finding the labelling tools' files among a data set's, and the images that they are about."""

import json
import posixpath
import re
import unicodedata
from typing import Any
from xml.etree import ElementTree

from rgbx.base.errors import Problem, RgbxError, first_line
from rgbx.data.annotations.coco import is_coco, read_coco
from rgbx.data.annotations.cvat import is_cvat, read_cvat
from rgbx.data.annotations.labelme import is_labelme, read_labelme
from rgbx.data.annotations.shapes import MALFORMED, Drawing
from rgbx.data.readers.split_lists import SPLIT_WORDS
from rgbx.frames.decoding import SUFFIXES
from rgbx.frames.files import File, Files
from rgbx.frames.opening import FileError, naming_file

LARGEST_DOCUMENT = 2**29
"""Bytes. COCO's own training set has 448 MiB."""


def read_drawings(
    files: Files, place: str | None, keep_empty: bool
) -> tuple[list[Drawing], list[Problem]]:
    """Of all files, or of those in the folder or file `place`.

    COCO and CVAT list a task's every image, so one without shapes has seldom been labelled.
    """
    drawings, problems = [], []
    for key, file in files.items():
        if file.suffix in (".json", ".xml") and (
            not place or f"/{place.strip('/')}/" in f"/{key}/"
        ):
            try:
                with naming_file(file.name):
                    drawings += _drawings(key, file, keep_empty)
            except FileError as error:
                problems.append(error.problem)
    return drawings, problems


def _drawings(key: str, file: File, keep_empty: bool) -> list[Drawing]:
    folder, name = posixpath.split(key)
    page = _parsed(file)
    try:
        if is_labelme(page):
            # Its own name comes first: files get renamed, and the path inside does not follow.
            own = posixpath.splitext(key)[0]
            return [_called(one, [own, *one.paths]) for one in read_labelme(page, file.name)]
        read = read_coco if is_coco(page) else read_cvat if is_cvat(page) else None
        splits = [word for word in re.findall("[a-z]+", name.lower()) if word in SPLIT_WORDS]
        return [
            _called(one, ["/".join([folder, *splits[:1], one.paths[0]]), *one.paths])
            for one in (read(page, file.name) if read else ())
            if one.shapes or keep_empty
        ]
    except RgbxError:
        raise
    except MALFORMED as error:
        fault = f"lacks {error}" if isinstance(error, KeyError) else first_line(error)
        raise RgbxError(f"is not as its tool writes it ({fault}). Export it again.") from None


def _parsed(file: File) -> Any:
    content = file.read(LARGEST_DOCUMENT)
    try:
        return json.loads(content) if file.suffix == ".json" else ElementTree.fromstring(content)
    except (ValueError, LookupError, ElementTree.ParseError, RecursionError) as error:
        raise RgbxError(
            f"cannot be parsed ({first_line(error)}). Export it again, or if it holds no labels, "
            "name the folder or file that does in data.label_folder."
        ) from None


def _called(drawing: Drawing, paths: list[str]) -> Drawing:
    plain = []
    for path in paths:
        parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
        joined = "/".join(part for part in parts if part not in ("", ".", ".."))
        stem, suffix = posixpath.splitext(joined)
        plain.append(stem if suffix.lower() in SUFFIXES else joined)
    return drawing._replace(paths=plain)
