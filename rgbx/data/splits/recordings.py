"""The recording that a frame's name tells."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable

from rgbx.base.digests import digest

_FRAME_NUMBER = re.compile(r"(?:(?<![0-9])[01][0-9]{9}[-_][0-9]{6,9}|[0-9][0-9.]*)[^0-9]*$")
"""It may be a time, in seconds and a fraction."""


def recording(name: str) -> str:
    """A frame's folder, or else its name up to the frame number."""
    return posixpath.dirname(name) or _FRAME_NUMBER.sub("", name)


def recording_title(name: str) -> str:
    """As users write it in lists and settings."""
    return recording(name).rstrip("-_. ")


def recording_id(name: str) -> str:
    return digest(recording(name))


def whole_recordings(frames: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Of names and their splits: by its id, the split of each named recording that has only one."""
    splits = defaultdict(set)
    for name, split in frames:
        if recording(name):
            splits[recording_id(name)].add(split)
    return {identity: found.pop() for identity, found in splits.items() if len(found) == 1}
