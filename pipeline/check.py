"""`rgbx check`: the findings as text or as JSON."""

import json
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image

from pipeline.assignments import parse_assignments
from pipeline.params import read_params
from pipeline.project import Project
from pipeline.validation import mapping, validate
from rgbx.data.check import Findings, check
from rgbx.data.infer import infer_settings
from rgbx.data.raw import DataError, Problem
from rgbx.data.settings import DataSettings
from rgbx.errors import RgbxError


def run_check(
    path: Path | None,
    experiment: str | None,
    dataset: str | None,
    assignments: list[str],
    sheet: Path | None,
    as_json: bool,
) -> int:
    """Return 0 only if the data can be trained on."""
    if sheet and (sheet.exists() or sheet.suffix.lower() != ".png" or not sheet.parent.is_dir()):
        raise RgbxError(f"--sheet {sheet}: give a new .png file in a folder that exists.")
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
) -> tuple[Path, DataSettings]:
    written: dict[str, Any] = {"path": str(path)}
    if path is None:
        project = Project.here()
        data = read_params(project.params).experiment(experiment or "").data
        path = project.locate(data.path) if data.path else project.results(experiment or "").scenes
        written = data.model_dump(exclude_none=True)
    if dataset:
        written["dataset"] = dataset
    written |= mapping(mapping(parse_assignments(assignments), "", ["data"]).get("data"), "data")
    settings = validate(DataSettings, written, "data")
    if not settings.dataset and not experiment:
        settings = validate(DataSettings, written | infer_settings(path, settings), "data")
    return path, settings


def _save(sheet: Image.Image | None, path: Path | None) -> Path | None:
    if sheet is None:
        return None
    path = path or Path(tempfile.mkdtemp(prefix="rgbx-check-"), "contact-sheet.png")
    sheet.save(path, compress_level=1)
    return path


def _report(findings: Findings, sheet: Path | None) -> dict[str, Any]:
    survey = findings.survey
    return {
        "layout": survey.data.layout,
        "sensor": survey.sensor.model_dump(),
        "splits": findings.splits,
        "held_out": findings.held_out,
        "class_pixels": {
            split: dict(zip(survey.labels.classes, pixels.tolist(), strict=True))
            for split, pixels in survey.class_pixels.items()
        },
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
    lines.append(f"Frames: {counts(report['splits']) or 'none'}")
    if report["held_out"]:
        lines.append(f"Held out of train: {counts(report['held_out'])}")
    lines += _balance(report["class_pixels"])
    if report["contact_sheet"]:
        lines.append(f"Contact sheet: {report['contact_sheet']}")
    problems = [Problem(**problem) for problem in report["problems"]]
    return "\n".join([*lines, str(DataError(problems)) if problems else "No problems found."])


def _balance(class_pixels: dict[str, dict[str, int]]) -> list[str]:
    if not class_pixels:
        return []
    classes = list(next(iter(class_pixels.values())))
    width = max(map(len, [*classes, "% of pixels"]))
    lines = ["", f"{'% of pixels':<{width}}" + "".join(f"{split:>9}" for split in class_pixels)]
    for name in classes:
        shares = (
            f"{100 * p[name] / sum(p.values()):.3f}" if p[name] else "absent"
            for p in class_pixels.values()
        )
        lines.append(f"{name:<{width}}" + "".join(f"{share:>9}" for share in shares))
    return [*lines, ""]
