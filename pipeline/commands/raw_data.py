"""What `check` and `align` share: finding the data, and saving a contact sheet."""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from pipeline.config.assignments import data_assignments
from pipeline.config.params import read_params
from pipeline.project.paths import Project
from pipeline.stages.runner import StageRunner
from rgbx.base.errors import RgbxError
from rgbx.base.validation import validate
from rgbx.data.settings import DataSettings
from rgbx.data.splits.history import FrameHistory

SHEET_TITLE = "rgbx contact sheet"


def data_source(options: argparse.Namespace) -> tuple[Path, DataSettings, FrameHistory | None]:
    path, history = options.path, None
    written: dict[str, Any] = {"path": str(path)}
    if path is None:
        project = Project.here()
        runner = StageRunner.of(project, read_params(project.params), options.experiment)
        data = runner.experiment.data
        history = FrameHistory(runner.split_record(), runner.start_frames())
        path = project.locate(data.path) if data.path else runner.results.scenes
        written = data.model_dump(exclude_none=True)
    if options.dataset:
        written["dataset"] = options.dataset
    return path, validate(DataSettings, written | data_assignments(options.set), "data"), history


def check_sheet_target(path: Path | None) -> None:
    if path is None:
        return
    if path.suffix.lower() != ".png" or not path.parent.is_dir():
        raise RgbxError(f"--sheet {path}: give a .png file in a folder that exists.")
    if path.exists():
        with Image.open(path) as image:
            if image.info.get("Title") != SHEET_TITLE:
                raise RgbxError(
                    f"--sheet {path} exists and is no contact sheet. Give another name."
                )


def save_sheet(sheet: Image.Image, path: Path | None) -> Path:
    path = path or Path(tempfile.mkdtemp(prefix="rgbx-check-"), "contact-sheet.png")
    tags = PngInfo()
    tags.add_text("Title", SHEET_TITLE)
    sheet.save(path, compress_level=1, pnginfo=tags)
    return path
