"""Seeded validation and test splits, for data that come without them."""

import hashlib
import posixpath
import re
from collections import Counter
from collections.abc import Sequence

from rgbx.base.errors import RgbxError
from rgbx.data.readers.raw import RawData, RawFrame
from rgbx.data.settings import DataSettings


def recording(name: str) -> str:
    """A frame's folder, or else its name up to the frame number."""
    return posixpath.dirname(name) or re.sub(r"[0-9][0-9.]*[^0-9]*$", "", name)


def default_grouping(frames: Sequence[RawFrame], settings: DataSettings) -> str:
    """Neighbouring video frames are nearly equal, so they must not fall on both sides."""
    if settings.known and not settings.known.video:
        return "frame"
    return "recording" if len({recording(frame.name) for frame in frames}) > 1 else "order"


def hold_out(data: RawData, settings: DataSettings) -> None:
    """Move frames out of train into each split that is asked for and absent."""
    frames = data.splits.get("train", [])
    grouping = settings.split_by or default_grouping(frames, settings)
    total = len(frames)
    for split, fraction in (("test", settings.test_fraction), ("val", settings.val_fraction)):
        if split in data.splits or not fraction or len(frames) < 2:
            continue
        target = min(max(1, round(fraction * total)), len(frames) - 1)
        if grouping == "order":
            held = {frame.name for frame in frames[-target:]}
        else:
            groups = {
                f.name: recording(f.name) if grouping == "recording" else f.name for f in frames
            }
            chosen = _choose(Counter(groups.values()), target, settings.seed, split)
            held = {name for name, group in groups.items() if group in chosen}
        data.splits[split] = [frame for frame in frames if frame.name in held]
        frames = data.splits["train"] = [frame for frame in frames if frame.name not in held]
        data.held_out.add(split)


def _choose(sizes: Counter[str], target: int, seed: int, split: str) -> set[str]:
    """Groups in seeded order, each taken if it brings the count nearer to `target`."""
    if len(sizes) < 2:
        raise RgbxError(
            f"Only one recording is left to take the {split} split from. "
            f"Set data.split_by to order, or data.{split}_fraction to 0."
        )
    # A hash, unlike a library's shuffle, gives the same order in every version.
    order = sorted(sizes, key=lambda group: hashlib.sha256(f"{seed} {group!a}".encode()).digest())
    chosen: set[str] = set()
    count = 0
    for group in order:
        if abs(count + sizes[group] - target) < abs(count - target) and len(chosen) + 1 < len(
            sizes
        ):
            chosen.add(group)
            count += sizes[group]
    return chosen or {min(order, key=sizes.__getitem__)}
