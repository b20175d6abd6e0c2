"""Pairing two cameras' files, each known by its path without the camera's folder and the suffix."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from rgbx.frames.pairing.by_name import candidates, one_to_one
from rgbx.frames.pairing.by_time import TimePairing, combined, pair_by_time
from rgbx.frames.pairing.roles import Roles
from rgbx.frames.pairing.timestamps import timestamp_in


class CameraPairing(NamedTuple):
    partners: dict[str, str]
    """The second image of each RGB image that has one."""
    by_time: TimePairing | None
    """None if the names were enough, or tell no times."""


def pair_cameras(
    rgb: Collection[str],
    x: Collection[str],
    roles: Roles,
    max_offset: float | None = None,
    needed: Collection[str] = (),
) -> CameraPairing:
    """By name, and where that leaves an RGB image alone, by the times in the names."""
    partners = one_to_one(candidates(rgb, roles.spellings, x, roles.spellings))
    if len(partners) == len(rgb):
        return CameraPairing(partners, None)
    rgb_times, x_times = _times_by_recording(rgb, roles), _times_by_recording(x, roles)
    pairings = []
    for recording in sorted(rgb_times.keys() & x_times.keys()):
        (names, times), (others, other_times) = (
            zip(*camera[recording].items(), strict=True) for camera in (rgb_times, x_times)
        )
        wanted = [position for position, name in enumerate(names) if name in needed]
        pairings.append(pair_by_time(times, other_times, max_offset, wanted))
        partners = {names[i]: others[j] for i, j in pairings[-1].partners.items()} | partners
    return CameraPairing(partners, combined(pairings) if pairings else None)


def _times_by_recording(names: Collection[str], roles: Roles) -> dict[str, dict[str, int]]:
    times: dict[str, dict[str, int]] = defaultdict(dict)
    for name in names:
        if stamp := timestamp_in(name):
            times[stamp.prefix][name] = stamp.nanoseconds
    recordings: dict[str, dict[str, int]] = defaultdict(dict)
    for prefix, own in times.items():
        recordings[roles.spellings(f"{prefix}0")[-1]] |= own
    return recordings
