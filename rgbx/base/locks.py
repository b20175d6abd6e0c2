"""Keeping two processes from writing the same results."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from rgbx.base.errors import RgbxError


@contextmanager
def exclusive(lock_file: Path, refusal: str, wait_seconds: float = 0) -> Iterator[None]:
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(lock_file).acquire(wait_seconds)
    except Timeout:
        raise RgbxError(refusal) from None
    with lock:
        yield
