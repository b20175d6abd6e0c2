"""The files of a raw data set, in folders or in zip files. Nothing is unpacked or written."""

import os
import re
import threading
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from rgbx.base.errors import RgbxError

MAX_FILE_BYTES = 2**30


@dataclass(frozen=True, slots=True, weakref_slot=True)
class File:
    member: str
    """Its path below `folder`."""
    folder: str = ""
    archive: "_Archive | None" = None
    """Set if `folder` is a zip file."""

    @property
    def name(self) -> str:
        return f"{self.folder}/{self.member}" if self.folder else self.member

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.member)[1].lower()

    def open(self) -> IO[bytes]:
        return self.archive.open(self.member) if self.archive else open(self.name, "rb")

    def read(self, limit: int = MAX_FILE_BYTES) -> bytes:
        try:
            size = self.archive.size(self.member) if self.archive else os.path.getsize(self.name)
            if size > limit:
                raise RgbxError(f"has {size:,} bytes, and the limit is {limit:,}.")
            with self.open() as file:
                return file.read()
        except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise RgbxError(f"cannot be read ({error}). Copy or download it again.") from None


Files = dict[str, File]
"""Files by their path below the data set's folder, with `/` between its parts."""


class _Archive:
    def __init__(self, path: str) -> None:
        try:
            self.zip = zipfile.ZipFile(path)
        except (OSError, zipfile.BadZipFile) as error:
            raise RgbxError(f"{path} cannot be opened ({error}). Download it again.") from None
        self._lock = threading.Lock()

    def open(self, member: str) -> IO[bytes]:
        with self._lock:
            return self.zip.open(member)

    def size(self, member: str) -> int:
        return self.zip.getinfo(member).file_size


def list_files(path: Path) -> Files:
    """Every file at or below `path`, without those that operating systems leave about."""
    if path.is_file():
        return {path.name: File(str(path))}
    folder = str(path)
    return {_key(relative): File(relative, folder) for relative in _walk(path)}


def with_archives_opened(files: Files) -> Files:
    """The same files, each zip file replaced by a folder of its members."""
    opened = {}
    for key, file in files.items():
        if file.suffix != ".zip":
            opened[key] = file
            continue
        path = file.name
        archive = _Archive(path)
        for member in archive.zip.namelist():
            inner = _key(member.replace("\\", "/"))
            if not inner.endswith("/") and not any(map(_is_litter, inner.split("/"))):
                opened[f"{key}/{inner}"] = File(member, path, archive)
    return opened


def natural_order(name: str) -> str:
    """Sorts frame_9 before frame_10."""
    return re.sub(r"[0-9]+", lambda digits: f"{len(digits[0]):02d}{digits[0]}", name)


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[str]:
    real = folder.resolve()
    if real in above:  # a link back to an enclosing folder
        return
    with os.scandir(folder) as entries:
        listing = sorted((e.name, e.is_dir()) for e in entries if not _is_litter(e.name))
    for name, is_folder in listing:
        if is_folder:
            yield from (f"{name}/{below}" for below in _walk(folder / name, above | {real}))
        else:
            yield name


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def _key(path: str) -> str:
    """macOS stores an accent as a character of its own; lists typed elsewhere do not."""
    return unicodedata.normalize("NFC", path)


class Slice(NamedTuple):
    """One frame's array in a file that holds many."""

    name: str
    load: Callable[[], np.ndarray]
    path: str = ""
    """That of the file, if `name` says more."""


Source = File | Slice


def path_of(source: Source) -> str:
    return (isinstance(source, Slice) and source.path) or source.name
