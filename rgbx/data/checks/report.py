"""Everything that preparing would find, without writing shards."""

from pathlib import Path
from typing import NamedTuple

from PIL import Image

from rgbx.base.errors import Problem
from rgbx.base.sampling import even_sample
from rgbx.data.checks.contact_sheet import contact_sheet, tiles
from rgbx.data.checks.dataset import DatasetCheck
from rgbx.data.settings import DataSettings
from rgbx.data.splits.history import FrameHistory

SHEET_FRAMES = 6


class CheckReport(NamedTuple):
    checked: DatasetCheck
    splits: dict[str, int]
    """Distinct frames in each split as the data comes, before any is held out."""
    held_out: dict[str, int]
    problems: list[Problem]
    sheet: Image.Image | None


def check(path: Path, settings: DataSettings, history: FrameHistory | None = None) -> CheckReport:
    checked = DatasetCheck(path, settings, history)
    every = [frame for frames in checked.splits.values() for frame in frames]
    shown = {frame.name for frame in even_sample(every, SHEET_FRAMES)}
    rows = [
        (f"{split}: {passed.frame.name}", tiles(passed.frame, checked.labels, checked.sensor))
        for split, passed in checked.frames("check")
        if passed.frame.name in shown
    ]
    splits = {split: len(frames) for split, frames in checked.splits.items()}
    held_out = {split: splits.pop(split) for split in sorted(checked.data.held_out)}
    if held_out:
        splits["train"] += sum(held_out.values())
    sheet = contact_sheet(rows, checked.labels, checked.sensor.kind) if rows else None
    return CheckReport(checked, splits, held_out, checked.problems, sheet)
