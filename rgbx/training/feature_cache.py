"""Arrays on disk by key, within a bound. Any file may be deleted, cut or damaged at any time."""

import logging
import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import platformdirs

FOLDER_VARIABLE = "RGBX_FEATURE_CACHE"
WRITES_BETWEEN_COUNTS = 32
"""Other trainings may be filling the folder too."""
SUFFIXES = (".features.npz", ".features.partial")
"""No other file is counted or deleted."""


def cache_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or platformdirs.user_cache_path("rgbx-features"))


class FeatureCache:
    """The files that were used longest ago make room, but none that was used since it opened.

    So a training that needs more than the bound keeps a part, and computes the rest each time.
    """

    def __init__(self, folder: Path, bound_gb: float) -> None:
        self._folder, self._bound = folder, bound_gb * 2**30
        self._opened = time.time_ns()
        self._room, self._writes = 0.0, 0
        self._full = not bound_gb

    def get(self, key: str) -> list[np.ndarray] | None:
        """Thread-safe."""
        path = self._path(key)
        try:
            with path.open("rb") as file, np.load(file) as stored:  # checks the zip file's CRC
                arrays = list(stored.values())
        except (OSError, EOFError, ValueError, BadZipFile, NotImplementedError):
            return None
        with suppress(OSError):
            _mark_used(path)
        return arrays

    def put(self, key: str, arrays: Sequence[np.ndarray]) -> None:
        """On a disk that is full or read-only, nothing is kept."""
        if self._full:
            return
        size = sum(array.nbytes for array in arrays)
        try:
            if size > self._room or not self._writes % WRITES_BETWEEN_COUNTS:
                self._make_room(size)
            if size > self._room:
                self._stop_writing("It has reached train.feature_cache_gb")
                return
            self._room -= self._write(self._path(key), arrays)
            self._writes += 1
        except OSError as error:
            self._stop_writing(f"{error.strerror}. {FOLDER_VARIABLE} names another folder")

    def _stop_writing(self, reason: str) -> None:
        self._full = True
        logging.getLogger(__name__).warning(
            "Note: the feature cache in %s takes no more, so training is slower. %s.",
            self._folder,
            reason,
        )

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}{SUFFIXES[0]}"

    def _write(self, path: Path, arrays: Sequence[np.ndarray]) -> int:
        self._folder.mkdir(parents=True, exist_ok=True)
        handle, name = tempfile.mkstemp(SUFFIXES[1], dir=self._folder)
        try:
            with os.fdopen(handle, "wb") as file:
                np.savez(file, *arrays)
                size = file.tell()
            _mark_used(Path(name))
            os.replace(name, path)
        finally:
            Path(name).unlink(missing_ok=True)
        return size

    def _make_room(self, size: int) -> None:
        files = []
        for path in (path for suffix in SUFFIXES for path in self._folder.glob(f"*{suffix}")):
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((status.st_mtime_ns, status.st_size, path))
        self._room = self._bound - sum(taken for _, taken, _ in files)
        for used, taken, path in sorted(files):
            if used >= self._opened or self._room >= WRITES_BETWEEN_COUNTS * size:
                break
            path.unlink(missing_ok=True)
            self._room += taken


def _mark_used(path: Path) -> None:
    now = time.time_ns()  # the file system's own clock is coarser
    os.utime(path, ns=(now, now))
