"""From files that have roles to frames in splits."""

import os
import posixpath
from collections.abc import Iterator, Sequence

from rgbx.base.errors import Problem, some_of
from rgbx.data.manifest import SPLITS
from rgbx.data.readers.by_words import sort_by_words
from rgbx.data.readers.given_splits import Entry, SplitList, find_lists, without_split
from rgbx.data.readers.label_sources import find_labels
from rgbx.data.readers.layouts import LAYOUTS, Layout, sort_by_layout
from rgbx.data.readers.raw import RawData, RawFrame, RawPair, RoleFiles
from rgbx.data.readers.split_lists import MIRRORED, SPLIT_WORDS
from rgbx.data.settings import DataSettings
from rgbx.frames.files import File, Files, natural_order
from rgbx.frames.pairing.cameras import CameraPairing, pair_cameras
from rgbx.frames.pairing.timestamps import timestamp_in


def read_folders(
    files: Files, settings: DataSettings, layouts: Sequence[Layout] = LAYOUTS
) -> RawData | None:
    found = sort_by_layout(files, settings, layouts)
    return _Frames(files, found, settings).in_splits() if found else None


def read_without_label_folder(files: Files, settings: DataSettings) -> RawData | None:
    """Files that tell their roles otherwise, labels from a tool, or no labels at all."""
    found = sort_by_words(files, settings)
    if not found or "label" not in found.files:
        found = sort_by_layout(files, settings, LAYOUTS, needs_labels=False) or found
    data = _Frames(files, found, settings).in_splits() if found else None
    # A public data set without labels is a download that lacks a part.
    return data if data and (data.splits or not settings.known) else None


class _Frames:
    def __init__(self, files: Files, found: RoleFiles, settings: DataSettings) -> None:
        self._found, self._settings, self._images = found, settings, found.files["rgb"]
        labels = find_labels(files, found, settings)
        self._labels = labels.of_image
        self._data = RawData(
            found.layout,
            files,
            problems=labels.problems,
            x_kind=found.x_kind,
            folders=found.folders,
        )
        self._pairing = CameraPairing({}, None)
        if "x" in found.files:
            self._pairing = pair_cameras(
                self._images, found.files["x"], settings.roles, settings.max_offset, self._labels
            )
        self._alone: list[str] = []

    def in_splits(self) -> RawData:
        data, by_time = self._data, self._pairing.by_time
        if by_time and not self._pairing.partners:
            raise by_time.failure("data.max_offset")
        chosen = self._chosen()
        held_out = {entry.key for split in chosen.keys() - {"train"} for entry in chosen[split]}
        for split in SPLITS:
            for entry in sorted(chosen.get(split, []), key=lambda one: natural_order(one.name)):
                frame = self._frame(entry)
                if isinstance(frame, RawFrame):
                    data.splits.setdefault(split, []).append(frame)
                elif frame and not (split == "train" and entry.key in held_out):
                    data.unlabelled.setdefault(split, []).append(frame)
        if by_time and by_time.offsets:
            data.notes.append(by_time.report())
        elif spare := self._found.files.get("x", {}).keys() - self._pairing.partners.values():
            self._alone += sorted(spare - self._labels.keys())
        if lost := [key for key in self._alone if key in self._labels]:
            data.notes.append(
                f"{len(lost)} labelled frames have no second image near enough in time, and are "
                f"left out: {some_of(lost)}. A greater data.max_offset takes them in."
            )
        if self._alone and not by_time:
            data.notes.append(
                f"{len(self._alone)} unlabelled images have no partner, and are left out: "
                f"{some_of(self._alone)}."
            )
        return data

    def _chosen(self) -> dict[str, list[Entry]]:
        data, settings, root = self._data, self._settings, self._root()
        entries, lists = list(self._entries(root)), find_lists(data.files, root)
        in_folders = any(entry.split for entry in entries)
        if settings.known and settings.known.has_lists and "train" not in lists and not in_folders:
            message = f"has no train.txt. Copy the split lists of {settings.dataset} there."
            data.problems.append(Problem(os.path.join(settings.path or "", root), message))
        chosen = {
            split: SplitList(split, entries, settings.roles).members(file, data)
            for split, file in lists.items()
        }
        listed = {entry.key for members in chosen.values() for entry in members}
        unused: list[Entry] = []
        for entry in (entry for entry in entries if entry.key not in listed):
            split = entry.split or "train"
            (unused if split in lists else chosen.setdefault(split, [])).append(entry)
        if unused:
            data.notes.append(
                f"{len(unused)} frames are in no list and are left out, such as {unused[0].name}."
            )
        return chosen

    def _root(self) -> str:
        """The folder that all frames share."""
        root = posixpath.commonpath([posixpath.dirname(key) for key in self._images])
        above, last = posixpath.split(root)
        return above if last.lower() in SPLIT_WORDS else root

    def _entries(self, root: str) -> Iterator[Entry]:
        prefix = f"{root}/" if root else ""
        for key in sorted(self._images.keys() | self._labels.keys()):
            label = self._labels.get(key)
            elsewhere = label and isinstance(label.source, File) and not key.startswith(prefix)
            mirror = key.endswith(MIRRORED) and key.removesuffix(MIRRORED) in self._images
            if not elsewhere and not mirror:
                name, split = without_split(key.removeprefix(prefix))
                if label and not split:
                    split = without_split(label.keys[0].removeprefix(prefix))[1]
                yield Entry(name, split, key)

    def _frame(self, entry: Entry) -> RawFrame | RawPair | None:
        """None for one that lacks something, which is then on record."""
        files, key = self._found.files, entry.key
        rgb, label = self._images.get(key), self._labels.get(key)
        x = files.get("x", {}).get(self._pairing.partners.get(key, ""))
        is_alone = "x" in files and not x
        # Cameras that tick at different rates leave labelled frames alone too.
        is_ordinary = not label or (self._pairing.by_time and timestamp_in(key))
        if rgb and is_alone and is_ordinary and not self._settings.known:
            self._alone.append(key)
            return None
        problems = []
        if label and (label.problem or not rgb):
            problems.append(Problem(label.source.name, label.problem or self._lacks("rgb")))
        if rgb and is_alone:
            problems.append(Problem(rgb.name, self._lacks("x")))
        if rgb and not label and self._settings.known:
            problems.append(Problem(rgb.name, self._lacks("label")))
        for file in (rgb, x, label and label.source):
            if isinstance(file, File) and (rival := self._found.rivals.get(file)):
                cure = "Export without augmentation." if ".rf." in rival.name else "Keep one."
                problems.append(Problem(file.name, f"has the same name as {rival.name}. {cure}"))
        self._data.problems += problems
        if problems or not rgb:
            return None
        if not label:
            return RawPair(entry.name, rgb, x)
        return RawFrame(entry.name, rgb, x, label.source, label.table)

    def _lacks(self, role: str) -> str:
        what = {"rgb": "RGB image", "x": "second image", "label": "label"}[role]
        where = f" in {folder}/" if (folder := self._found.folders.get(role)) else ""
        cure = "Add it, or take the frame out."
        if role == "x" and not self._pairing.partners:
            cure = "Give a pair one name, apart from words that data.role_words names."
        return f"has no {what} of the same name{where}. {cure}"
