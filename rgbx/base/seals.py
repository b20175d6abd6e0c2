"""A checksum near a file's end, which shows that rgbx wrote it and that nothing has changed it.

The seal is TAG and then the SHA-256 of all bytes before it. It lies where the format has room.
"""

import hashlib
import mmap
from pathlib import Path

TAG = b"rgbx sha256:"
LENGTH = len(TAG) + 64
LONGEST_ENDING = 16
"""The bytes that a format needs after the seal."""


def seal_for(before: bytes | mmap.mmap | memoryview) -> bytes:
    return TAG + hashlib.sha256(before).hexdigest().encode()


def has_seal(content: bytes | mmap.mmap) -> bool:
    """False too if the content does not match it."""
    start = content.rfind(TAG, max(0, len(content) - LENGTH - LONGEST_ENDING))
    with memoryview(content) as whole, whole[:start] as before:
        return start >= 0 and content[start : start + LENGTH] == seal_for(before)


def is_sealed(path: Path) -> bool:
    if not path.is_file() or not path.stat().st_size:
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return has_seal(content)


def append_seal(path: Path, header: bytes) -> None:
    """`header` is what tells the format's readers to pass over LENGTH bytes."""
    with path.open("r+b") as file:
        file.seek(0, 2)
        file.write(header)
        file.flush()
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            seal = seal_for(content)
        file.write(seal)
