"""Seeded validation and test splits, for data that come without them."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

from rgbx.base.errors import RgbxError
from rgbx.data.readers.raw import RawData, RawFrame
from rgbx.data.settings import DataSettings
from rgbx.data.splits.recordings import recording
from rgbx.frames.pairing.by_time import SECOND, period
from rgbx.frames.pairing.timestamps import timestamp_in

SHORTEST_RECORDING = 20 * SECOND


def default_grouping(frames: Sequence[RawFrame], settings: DataSettings) -> str:
    """Neighbouring video frames are nearly equal, so they must not fall on both sides."""
    if settings.known and not settings.known.video:
        return "frame"
    recordings = {recording(frame.name) for frame in frames}
    starts = [stamp.nanoseconds for stamp in map(timestamp_in, recordings) if stamp]
    # Names that hold the clock's time start a new "recording" every few frames.
    if len(starts) == len(recordings) and 0 < (period(starts) or 0) < SHORTEST_RECORDING:
        return "order"
    return "recording" if len(recordings) > 1 else "order"


def splits_to_hold_out(data: RawData, settings: DataSettings) -> dict[str, float]:
    """With their fractions. Test frames stay so at its default of 0, unless nothing is held out."""
    fractions = {"test": settings.test_fraction, "val": settings.val_fraction}
    wanted = {split: share for split, share in fractions.items() if share or settings.val_fraction}
    wanted = {split: share for split, share in wanted.items() if split not in data.splits}
    return wanted if any(wanted.values()) else {}


def hold_out(
    frames: Sequence[RawFrame],
    fractions: Mapping[str, float],
    settings: DataSettings,
    kept: Mapping[str, str],
) -> dict[str, set[str]]:
    """The names in each split that gets any. Those in `kept` have the split that it says."""
    grouping = settings.split_by or default_grouping(frames, settings)
    names = [frame.name for frame in frames]
    settled = _with_neighbours(names, kept, grouping)
    has_train = "train" in settled.values()
    found = {}
    for split, fraction in fractions.items():
        held = {name for name in names if settled.get(name) == split}
        free = [name for name in names if name not in settled]
        target = min(max(1, round(fraction * len(frames))), len(names) - 1) if fraction else 0
        if free and target > len(held):
            if grouping == "order":
                held |= _last(free, target - len(held), len(held), has_train)
            else:
                groups = {n: recording(n) if grouping == "recording" else n for n in free}
                sizes = Counter(groups.values())
                if len(sizes) < 2 and not settled:
                    raise RgbxError(
                        f"Only one recording is left to take the {split} split from. "
                        f"Set data.split_by to order, or data.{split}_fraction to 0."
                    )
                chosen = _choose(sizes, target, len(held), has_train, settings.seed)
                held |= {name for name, group in groups.items() if group in chosen}
        if held:
            found[split] = held
            names = [name for name in names if name not in held]
    return found


def _with_neighbours(names: list[str], kept: Mapping[str, str], grouping: str) -> dict[str, str]:
    """A new frame joins its recording's split, or else that of the frames on both its sides."""
    settled = {name: kept[name] for name in names if name in kept}
    recordings = defaultdict(list)
    for name in names if settled and grouping != "frame" else ():
        recordings[recording(name)].append(name)
    for members in recordings.values():
        known = [(place, kept[name]) for place, name in enumerate(members) if name in kept]
        if grouping == "recording" and len({split for _, split in known}) == 1:
            settled |= dict.fromkeys(members, known[0][1])
        for (first, before), (last, after) in pairwise(known):
            if before == after:
                settled |= dict.fromkeys(members[first:last], before)
    return settled


def _last(free: list[str], lacking: int, held: int, has_train: bool) -> set[str]:
    """A split grows only by long stretches, since a short one lies close to train throughout."""
    most = len(free) // 2 if held else len(free) if has_train else len(free) - 1
    count = min(lacking, most)
    return set(free[len(free) - count :]) if 2 * count >= held else set()


def _choose(sizes: Counter[str], target: int, held: int, has_train: bool, seed: int) -> set[str]:
    """Groups in seeded order, each taken if it brings the count nearer to `target`."""
    # A hash, unlike a library's shuffle, gives the same order in every version.
    order = sorted(sizes, key=lambda group: hashlib.sha256(f"{seed} {group!a}".encode()).digest())
    most = len(sizes) if has_train else len(sizes) - 1
    chosen: set[str] = set()
    for group in order:
        if abs(held + sizes[group] - target) < abs(held - target) and len(chosen) < most:
            chosen.add(group)
            held += sizes[group]
    return chosen if held or not most else {min(order, key=sizes.__getitem__)}
