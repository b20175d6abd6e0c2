"""Everything that preparing would find, without writing shards."""

from pathlib import Path
from typing import NamedTuple

from PIL import Image

from rgbx.data.contact_sheet import contact_sheet, tiles
from rgbx.data.detect import spread
from rgbx.data.raw import Problem
from rgbx.data.settings import DataSettings
from rgbx.data.survey import Survey

SHEET_FRAMES = 6


class Findings(NamedTuple):
    survey: Survey
    splits: dict[str, int]
    """Distinct frames in each split as the data comes, before any is held out."""
    held_out: dict[str, int]
    problems: list[Problem]
    sheet: Image.Image | None


def check(path: Path, settings: DataSettings) -> Findings:
    survey = Survey(path, settings)
    every = [frame for frames in survey.splits.values() for frame in frames]
    shown = {frame.name for frame in spread(every, SHEET_FRAMES)}
    rows = [
        (f"{split}: {examined.frame.name}", tiles(examined.frame, survey.labels, survey.sensor))
        for split, examined in survey.frames("check")
        if examined.frame.name in shown
    ]
    splits = {split: len(frames) for split, frames in survey.splits.items()}
    held_out = {split: splits.pop(split) for split in sorted(survey.data.held_out)}
    if held_out:
        splits["train"] += sum(held_out.values())
    sheet = contact_sheet(rows, survey.labels, survey.sensor.kind) if rows else None
    return Findings(survey, splits, held_out, survey.problems, sheet)
