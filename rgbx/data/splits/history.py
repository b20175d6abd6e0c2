"""Splitting a data set in the light of what its frames have been used for."""

from contextlib import suppress
from dataclasses import dataclass, field

from rgbx.base.errors import RgbxError
from rgbx.data.readers.raw import RawData, RawFrame
from rgbx.data.settings import DataSettings
from rgbx.data.splits.frame_ids import raw_frame_ids
from rgbx.data.splits.frame_list import as_entry, id_and_name
from rgbx.data.splits.hold_out import default_grouping, hold_out, splits_to_hold_out
from rgbx.data.splits.model_frames import ModelFrames
from rgbx.data.splits.record import SplitRecord
from rgbx.data.splits.recordings import recording_id, whole_recordings


@dataclass
class FrameHistory:
    record: SplitRecord = field(default_factory=SplitRecord)
    start: ModelFrames = field(default_factory=ModelFrames)
    """Those of the model that is to be fine-tuned."""


def split_frames(data: RawData, settings: DataSettings, history: FrameHistory) -> None:
    """Move frames out of train into each split that is asked for and absent."""
    frames, fractions = data.splits.get("train", []), splits_to_hold_out(data, settings)
    kept: dict[str, str] = {}
    seen: set[str] = set()
    held: dict[str, set[str]] = {}
    if fractions and (history.record.frames.get(settings.seed) or history.start.train):
        kept, seen = _recognise(frames, settings, history)
        held = _hold_out_beside(kept, data, fractions, settings, history)
    elif fractions:
        held = hold_out(frames, fractions, settings, {})
    for split in (split for split in fractions if fractions[split] and split not in held):
        if kept and len(seen) == len(frames):
            data.notes.append(f"There is no {split}: the model to start from has seen every frame.")
        elif kept and len(frames) > 1:
            raise RgbxError(
                f"No frame is left for {split}, since frames keep the splits that they have had. "
                f"Add frames, set data.{split}_fraction to 0, or split anew with another data.seed."
            )
    with suppress(RgbxError):
        if len(seen) < len(kept) and held != hold_out(frames, fractions, settings, {}):
            data.notes.append(
                f"{len(kept)} of {len(frames)} frames keep the splits that they have had, "
                "whatever the settings. Another data.seed splits anew."
            )
    _leave_out_seen(data, history.start.seen)
    for split, names in held.items():
        data.splits[split] = [frame for frame in frames if frame.name in names]
        data.splits["train"] = [frame for frame in data.splits["train"] if frame.name not in names]
        data.held_out.add(split)
    if held and not data.splits["train"]:
        raise RgbxError(
            "No frame is left for train, since frames keep the splits that they have had. "
            "Add frames, or split anew with another data.seed."
        )


def _hold_out_beside(
    kept: dict[str, str],
    data: RawData,
    fractions: dict[str, float],
    settings: DataSettings,
    history: FrameHistory,
) -> dict[str, set[str]]:
    """A recording's name proves little, so it gives way where it would leave a split empty."""
    frames = data.splits.get("train", [])
    by_recording = _by_recording(frames, settings, history, kept)
    held = hold_out(frames, fractions, settings, by_recording | kept)
    lacking = any(share and split not in held for split, share in fractions.items())
    if by_recording and (lacking or sum(map(len, held.values())) == len(frames)):
        held = hold_out(frames, fractions, settings, kept)
        if any(by_recording.get(name) == "train" for names in held.values() for name in names):
            data.notes.append(
                "A recording is held out that has the name of one that was trained on, for want "
                "of another. If it is that recording, its score is too high."
            )
    return held


def _recognise(
    frames: list[RawFrame], settings: DataSettings, history: FrameHistory
) -> tuple[dict[str, str], set[str]]:
    """The split of each name that is known, and the names that the start was trained on."""
    ids = dict(zip((frame.name for frame in frames), raw_frame_ids(frames), strict=True))
    present, by_entry, by_id, by_name = set(ids.values()), {}, history.start.splits(), {}
    for source, splits in history.record.frames.get(settings.seed, {}).items():
        for split, entries in splits.items():
            for entry in entries:
                identity, name = id_and_name(entry)
                by_entry[entry] = split
                if by_id.get(identity) != "train":
                    by_id[identity] = split
                # A picture that was edited in its place, to blur a face say, is the same frame.
                if source == settings.path and identity not in present:
                    by_name[name] = split
    trained_on = history.start.seen
    seen = {name for name, identity in ids.items() if identity in trained_on}
    kept = {
        name: earlier
        for name, one in ids.items()
        if (earlier := by_entry.get(as_entry(one, name)) or by_id.get(one) or by_name.get(name))
    }
    return kept | dict.fromkeys(seen, "train"), seen


def _by_recording(
    frames: list[RawFrame], settings: DataSettings, history: FrameHistory, kept: dict[str, str]
) -> dict[str, str]:
    """For recordings none of whose frames is known, the split that one of that name has had."""
    if (settings.split_by or default_grouping(frames, settings)) != "recording":
        return {}
    recorded = whole_recordings(
        (id_and_name(entry)[1], split)
        for source in history.record.frames.get(settings.seed, {}).values()
        for split, entries in source.items()
        for entry in entries
    )
    splits, known = recorded | history.start.recordings, set(map(recording_id, kept))
    ids = {frame.name: recording_id(frame.name) for frame in frames}
    return {name: splits[one] for name, one in ids.items() if one in splits and one not in known}


def _leave_out_seen(data: RawData, seen: set[str]) -> None:
    """Of the data set's own val and test."""
    for split in sorted(data.splits.keys() - {"train"}) if seen else ():
        frames = data.splits.pop(split)
        unseen = [
            f for f, one in zip(frames, raw_frame_ids(frames), strict=True) if one not in seen
        ]
        if unseen:
            data.splits[split] = unseen
        if len(unseen) < len(frames):
            data.notes.append(
                f"{len(frames) - len(unseen)} of the {len(frames)} frames of {split} are left out, "
                "since the model to start from was trained on them."
            )
