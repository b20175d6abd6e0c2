"""Each RGB image's label, from a mask or from a tool's drawing."""

import posixpath
from dataclasses import dataclass, field
from typing import NamedTuple

from rgbx.base.errors import Problem
from rgbx.data.annotations.class_tables import ClassTable
from rgbx.data.annotations.documents import read_drawings
from rgbx.data.annotations.shapes import Drawing
from rgbx.data.annotations.table_files import own_tables
from rgbx.data.readers.by_words import frame_key
from rgbx.data.readers.raw import RoleFiles
from rgbx.data.settings import DataSettings
from rgbx.frames.files import File, Files, Slice, Source
from rgbx.frames.pairing.by_name import candidates
from rgbx.frames.pairing.roles import Roles, as_uploaded


class Label(NamedTuple):
    keys: list[str]
    """What its image may be called."""
    source: Source
    table: ClassTable | None = None
    problem: str | None = None


@dataclass
class Labels:
    of_image: dict[str, Label] = field(default_factory=dict)
    """By the RGB image's key. A label that has no image stands under its own."""
    problems: list[Problem] = field(default_factory=list)


def find_labels(files: Files, found: RoleFiles, settings: DataSettings) -> Labels:
    """A frame's mask comes before its drawing."""
    result = _matched(_masks(files, found, settings), found, settings.roles)
    has_masks = bool(found.files.get("label"))
    if has_masks and (settings.known or found.files["rgb"].keys() <= result.of_image.keys()):
        return result
    place = None if has_masks else settings.label_folder
    keep_empty = settings.empty_labels == "background"
    drawings, unreadable = read_drawings(files, place, keep_empty)
    roles = settings.roles
    drawn = _matched([_drawn(drawing, roles) for drawing in drawings], found, roles)
    if not has_masks:
        return Labels(drawn.of_image, unreadable + drawn.problems)
    # Beside masks, other JSON files need not be labels.
    further = {key: one for key, one in drawn.of_image.items() if key in found.files["rgb"]}
    return Labels(further | result.of_image, result.problems)


def _matched(labels: list[Label], found: RoleFiles, roles: Roles) -> Labels:
    images, result = found.files["rgb"], Labels()
    by_key: dict[str, Label] = {}
    for label in labels:
        _claim(by_key, label.keys[0], label)
    fitting = candidates(
        by_key,
        lambda key: [spelling for one in by_key[key].keys for spelling in roles.spellings(one)],
        images,
        lambda key: _image_spellings(roles, key),
    )
    for key, label in by_key.items():
        first, *others = fitting.get(key, [key])
        if others:
            fault = f"could belong to {images[first].name} or {images[others[0]].name}."
            cure = "Give it the image's folders, or name one folder in data.rgb_folder."
            result.problems.append(Problem(label.source.name, f"{fault} {cure}"))
        else:
            _claim(result.of_image, first, label)
    return result


def _drawn(drawing: Drawing, roles: Roles) -> Label:
    keys = [frame_key(roles, *posixpath.split(as_uploaded(path))) for path in drawing.paths]
    return Label(keys, Slice(drawing.source, drawing.label, drawing.table.source), drawing.table)


def _masks(files: Files, found: RoleFiles, settings: DataSettings) -> list[Label]:
    masks: dict[str, File] = found.files.get("label", {})
    tables = None if settings.known or not masks else own_tables(files)
    labels = []
    for key, file in masks.items():
        problem = None
        if tables is not None and file not in tables:
            problem = "has no class table, whereas other labels have tables that differ. Add one."
        labels.append(Label([key], file, (tables or {}).get(file), problem))
    return labels


def _image_spellings(roles: Roles, key: str) -> list[str]:
    plain = frame_key(roles, *posixpath.split(key))
    return roles.spellings(key) + (roles.spellings(plain) if plain != key else [])


def _claim(labels: dict[str, Label], key: str, label: Label) -> None:
    if (first := labels.setdefault(key, label)) is not label:
        other = label.source.name.removesuffix(",")
        cure = "Keep one, or name the right folder or file in data.label_folder."
        labels[key] = first._replace(problem=f"labels the same frame as {other}. {cure}")
