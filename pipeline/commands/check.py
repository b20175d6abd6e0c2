"""`rgbx check`: the findings as text or as JSON."""

import argparse
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tabulate import tabulate

from pipeline.commands.raw_data import check_sheet_target, data_source, save_sheet
from rgbx.base.errors import DataError, Problem, RgbxError
from rgbx.base.validation import validate
from rgbx.data.checks.report import CheckReport, check
from rgbx.data.detection.settings import detect_settings
from rgbx.data.readers.raw import RawData, RawFrame, RawPair
from rgbx.data.settings import DataSettings
from rgbx.frames.files import path_of
from rgbx.frames.units import unit_name


def run_check(options: argparse.Namespace) -> int:
    """Return 0 only if the data can be trained on."""
    check_sheet_target(options.sheet)
    try:
        path, settings, history = data_source(options)
        if not options.experiment:
            written = settings.model_dump(exclude_unset=True) | detect_settings(path, settings)
            settings = validate(DataSettings, written, "data")
        findings = check(path, settings, history)
    except RgbxError as error:
        if not options.json:
            raise
        whole = [Problem(str(options.path), str(error))]
        problems = error.problems if isinstance(error, DataError) else whole
        print(json.dumps({"splits": {}, "problems": [p._asdict() for p in problems]}, indent=1))
        return 1
    report = _report(
        findings, save_sheet(findings.sheet, options.sheet) if findings.sheet else None
    )
    frames = {"frames": list(_frames(findings.checked.data))} if options.frames else {}
    if frames and not options.json:
        print(tabulate(frames["frames"], "keys", "plain", disable_numparse=True), end="\n\n")
    print(json.dumps(report | frames, indent=1) if options.json else _as_text(report))
    return 1 if findings.problems else 0


def _report(findings: CheckReport, sheet: Path | None) -> dict[str, Any]:
    checked = findings.checked
    return {
        "layout": checked.data.layout,
        "sensor": checked.sensor.model_dump() | {"frame_means": checked.x_frame_means()},
        "splits": findings.splits,
        "held_out": findings.held_out,
        "unlabelled": sum(map(len, checked.data.unlabelled.values())),
        "class_pixels": {
            split: dict(zip(checked.labels.classes, pixels.tolist(), strict=True))
            for split, pixels in checked.class_pixels.items()
        },
        "notes": checked.notes(),
        "contact_sheet": sheet and str(sheet),
        "problems": [problem._asdict() for problem in findings.problems],
    }


def _frames(data: RawData) -> Iterator[dict[str, str | None]]:
    """In the splits that they will have, with those that rgbx holds out."""
    unlabelled = [pair for pairs in data.unlabelled.values() for pair in pairs]
    every: dict[str, Sequence[RawFrame | RawPair]] = {**data.splits, "unlabelled": unlabelled}
    for split, frames in every.items():
        for frame in frames:
            label = frame.label if isinstance(frame, RawFrame) else None
            files = {"rgb": frame.rgb, "x": frame.x or frame.rgb, "label": label}
            paths = {role: path_of(file) if file else None for role, file in files.items()}
            yield {"name": frame.name, "split": split, **paths}


def _as_text(report: dict[str, Any]) -> str:
    def counts(splits: dict[str, int]) -> str:
        return ", ".join(f"{frames} {split}" for split, frames in splits.items())

    sensor = report["sensor"]
    stored = sensor["unit"] or sensor.get("temperature_unit")
    unit = f" in {unit_name(stored)}" if stored else ""
    lines = [
        f"Layout: {report['layout']}",
        f"Second image: {sensor['dtype']} {sensor['kind']}{unit}",
    ]
    if sensor["frame_means"]:
        least, greatest = sensor["frame_means"]
        lines[-1] += f"; training frames average {least:.5g} to {greatest:.5g}"
        lines[-1] += " mm" if sensor["unit"] else ""
    lines.append(f"Frames: {counts(report['splits']) or 'none'}")
    if report["held_out"]:
        lines.append(f"Held out of train: {counts(report['held_out'])}")
    lines += _balance(report["class_pixels"])
    lines += [f"Note: {note}" for note in report["notes"]]
    if report["contact_sheet"]:
        lines.append(f"Contact sheet: {report['contact_sheet']}")
    problems = [Problem(**problem) for problem in report["problems"]]
    return "\n".join([*lines, str(DataError(problems)) if problems else "No problems found."])


def _balance(class_pixels: dict[str, dict[str, int]]) -> list[str]:
    if not any(any(pixels.values()) for pixels in class_pixels.values()):
        return []
    shares = {
        split: [f"{100 * n / sum(pixels.values()):.3f}" if n else "absent" for n in pixels.values()]
        for split, pixels in class_pixels.items()
    }
    columns = {"% of pixels": list(next(iter(class_pixels.values()))), **shares}
    alignment = ["left", *["right"] * len(shares)]
    return ["", tabulate(columns, "keys", "plain", disable_numparse=True, colalign=alignment), ""]
