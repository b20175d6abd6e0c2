"""`rgbx check`: the findings as text or as JSON."""

import json
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.PngImagePlugin import PngInfo
from tabulate import tabulate

from pipeline.config.assignments import data_assignments
from pipeline.config.params import read_params
from pipeline.project.paths import Project
from pipeline.stages.runner import StageRunner
from rgbx.base.errors import DataError, Problem, RgbxError
from rgbx.base.validation import validate
from rgbx.data.checks.report import CheckReport, check
from rgbx.data.detection.settings import detect_settings
from rgbx.data.settings import DataSettings
from rgbx.data.splits.history import FrameHistory

SHEET_TITLE = "rgbx contact sheet"


def run_check(
    path: Path | None,
    experiment: str | None,
    dataset: str | None,
    assignments: list[str],
    sheet: Path | None,
    as_json: bool,
) -> int:
    """Return 0 only if the data can be trained on."""
    if sheet:
        _check_target(sheet)
    try:
        findings = check(*_source(path, experiment, dataset, assignments))
    except RgbxError as error:
        if not as_json:
            raise
        problems = (
            error.problems if isinstance(error, DataError) else [Problem(str(path), str(error))]
        )
        print(json.dumps({"splits": {}, "problems": [p._asdict() for p in problems]}, indent=1))
        return 1
    report = _report(findings, _save(findings.sheet, sheet))
    print(json.dumps(report, indent=1) if as_json else _as_text(report))
    return 1 if findings.problems else 0


def _source(
    path: Path | None, experiment: str | None, dataset: str | None, assignments: list[str]
) -> tuple[Path, DataSettings, FrameHistory | None]:
    written: dict[str, Any] = {"path": str(path)}
    history = None
    if path is None:
        project = Project.here()
        runner = StageRunner.of(project, read_params(project.params), experiment or "")
        data = runner.experiment.data
        history = FrameHistory(runner.split_record(), runner.start_frames())
        path = project.locate(data.path) if data.path else runner.results.scenes
        written = data.model_dump(exclude_none=True)
    if dataset:
        written["dataset"] = dataset
    written |= data_assignments(assignments)
    settings = validate(DataSettings, written, "data")
    if not settings.dataset and not experiment:
        settings = validate(DataSettings, written | detect_settings(path, settings), "data")
    return path, settings, history


def _check_target(path: Path) -> None:
    if path.suffix.lower() != ".png" or not path.parent.is_dir():
        raise RgbxError(f"--sheet {path}: give a .png file in a folder that exists.")
    if path.exists():
        with Image.open(path) as image:
            if image.info.get("Title") != SHEET_TITLE:
                raise RgbxError(
                    f"--sheet {path} exists and is no contact sheet. Give another name."
                )


def _save(sheet: Image.Image | None, path: Path | None) -> Path | None:
    if sheet is None:
        return None
    path = path or Path(tempfile.mkdtemp(prefix="rgbx-check-"), "contact-sheet.png")
    tags = PngInfo()
    tags.add_text("Title", SHEET_TITLE)
    sheet.save(path, compress_level=1, pnginfo=tags)
    return path


def _report(findings: CheckReport, sheet: Path | None) -> dict[str, Any]:
    checked = findings.checked
    return {
        "layout": checked.data.layout,
        "sensor": checked.sensor.model_dump() | {"frame_means": checked.x_frame_means()},
        "splits": findings.splits,
        "held_out": findings.held_out,
        "class_pixels": {
            split: dict(zip(checked.labels.classes, pixels.tolist(), strict=True))
            for split, pixels in checked.class_pixels.items()
        },
        "notes": checked.notes(),
        "contact_sheet": sheet and str(sheet),
        "problems": [problem._asdict() for problem in findings.problems],
    }


def _as_text(report: dict[str, Any]) -> str:
    def counts(splits: dict[str, int]) -> str:
        return ", ".join(f"{frames} {split}" for split, frames in splits.items())

    sensor = report["sensor"]
    unit = f" in {sensor['unit']}" if sensor["unit"] else ""
    lines = [
        f"Layout: {report['layout']}",
        f"Second image: {sensor['dtype']} {sensor['kind']}{unit}",
    ]
    if sensor["frame_means"]:
        least, greatest = sensor["frame_means"]
        lines[-1] += (
            f"; training frames average {least:.5g} to {greatest:.5g}{' mm' if unit else ''}"
        )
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
