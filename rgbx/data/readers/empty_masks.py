"""Masks of frames that no one has labelled, which a tool exports all the same."""

from contextlib import suppress

from rgbx.base.errors import RgbxError
from rgbx.base.parallel import ordered_map
from rgbx.data.readers.raw import RawData, RawFrame, RawPair
from rgbx.frames.opening import open_values


def set_empty_masks_aside(data: RawData) -> None:
    for split, frames in list(data.splits.items()):
        kept = []
        for frame, is_empty in zip(frames, ordered_map(_is_empty, frames), strict=True):
            if is_empty:
                data.unlabelled.setdefault(split, []).append(RawPair(*frame[:3]))
            else:
                kept.append(frame)
        data.splits[split] = kept
        if not kept:
            del data.splits[split]


def _is_empty(frame: RawFrame) -> bool:
    with suppress(RgbxError):  # the checks report it
        pixels = open_values(frame.label).picture.pixels
        return not (pixels[..., :3] if pixels.ndim == 3 else pixels).any()
    return False
