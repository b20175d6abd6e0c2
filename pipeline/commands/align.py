"""`rgbx align`: the homography as text or as JSON."""

import argparse
import json

import numpy as np

from pipeline.commands.raw_data import check_sheet_target, data_source, save_sheet
from rgbx.base.sampling import spread
from rgbx.data.alignment.rig import Alignment, find_alignment
from rgbx.data.checks.contact_sheet import edges_on_rgb, sheet_of
from rgbx.frames.preprocessing import align
from rgbx.frames.visualisation import grey_picture

SHOWN_FRAMES = 4
TITLES = ("before", "after", "after: the second image (magenta: no reading)")


def run_align(options: argparse.Namespace) -> int:
    """Return 0 only if it is sure."""
    check_sheet_target(options.sheet)
    path, settings, _ = data_source(options)
    found = find_alignment(path, settings)
    shown = spread(len(found.samples), SHOWN_FRAMES)
    rows = [(found.samples[position].name, _tiles(found, position)) for position in shown]
    sheet = save_sheet(sheet_of(rows, TITLES), options.sheet)
    report = {
        "homography": found.after.homography,
        "sure": not found.doubt,
        "doubt": found.doubt,
        "frames": len(found.samples),
        "moved_pixels": round(found.moved, 1),
        "spread_pixels": found.spread and round(found.spread, 1),
        "contact_sheet": str(sheet),
    }
    print(json.dumps(report, indent=1) if options.json else _as_text(found, str(sheet)))
    return 1 if found.doubt else 0


def _tiles(found: Alignment, position: int) -> list[np.ndarray]:
    sample = found.samples[position]
    before, after = (
        grey_picture(align(sensor, sample.x, sample.sizes[0], sample.rgb.shape[:2]))
        for sensor in (found.before, found.after)
    )
    return [edges_on_rgb(sample.rgb, *before), edges_on_rgb(sample.rgb, *after), after[0]]


def _as_text(found: Alignment, sheet: str) -> str:
    setting = json.dumps(found.after.homography)
    if found.doubt:
        return (
            f"Not sure: {found.doubt}.\nThe best guess is {setting}\nBefore and after: {sheet}\n"
            "Give frames with more outlines at one distance, or a rough data.homography."
        )
    return (
        f"From {len(found.samples)} frames: the second image moves by {found.moved:.1f} pixels. "
        f"The two halves of the frames agree within {found.spread:.1f}.\n"
        f"Before and after: {sheet}\n"
        f"Put this under `data` in params.yaml:\n  homography: {setting}\n"
        f"or pass it to `rgbx init`:\n  --set 'data.homography={setting}'"
    )
