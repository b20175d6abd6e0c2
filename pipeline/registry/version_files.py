"""A version's files, as one folder: `model`, `export` and those of RUN_FILES."""

import shutil
from pathlib import Path
from typing import Any

from rgbx.base.digests import digest, file_digest
from rgbx.data.manifest import MANIFEST_FILE
from rgbx.experiments.results import Results, read_json, write_json
from rgbx.export.settings import FILES, RECORD_FILE, ExportRecord
from rgbx.models.folder import MODEL_FILES, WEIGHTS_FILE

SETTINGS_FILE, METRICS_FILE = "experiment.json", "metrics.json"
EXPORT_FILES = [f"export/{name}" for name in FILES.values()]
RUN_FILES = [
    *EXPORT_FILES,
    f"export/{RECORD_FILE}",
    SETTINGS_FILE,
    MANIFEST_FILE,
    "classes.json",
    "report.html",
    METRICS_FILE,
]
"""In the order in which they are stored, so a run that has the last has them all."""


def gather(results: Results, settings: dict[str, Any], folder: Path) -> None:
    shutil.copytree(results.model, folder / "model")
    write_json(folder / SETTINGS_FILE, settings)
    for file in (results.metrics, results.classes, results.report, results.manifest):
        if file.is_file():
            shutil.copyfile(file, folder / file.name)
    record = _export_record(results.folder)
    if record and record.weights_sha256 == file_digest(results.model / WEIGHTS_FILE):
        shutil.copytree(results.export, folder / "export")


def contents_digest(folder: Path) -> str:
    """Of what makes a version another: the model, its scores and its exports."""
    names = [*(f"model/{name}" for name in MODEL_FILES), METRICS_FILE, *EXPORT_FILES]
    return digest({name: file_digest(folder / name) for name in names if (folder / name).is_file()})


def export_figures(folder: Path) -> dict[str, float]:
    record, figures = _export_record(folder), dict[str, float]()
    for precision, outcome in record.outcomes.items() if record else ():
        if not outcome.refused:
            own = {f"{split}_miou": miou for split, miou in outcome.miou.items()}
            own |= {"latency_ms": outcome.latency_ms, "pixels_equal": outcome.pixels_equal}
            figures |= {f"export.{precision}.{name}": value for name, value in own.items()}
    return figures


def figure_tags(folder: Path) -> dict[str, str]:
    metrics, record = read_json(folder / METRICS_FILE), _export_record(folder)
    return {
        **{f"{split}_miou": str(scores["miou"]) for split, scores in metrics.items()},
        **{name: f"{value:.3f}" for name, value in export_figures(folder).items()},
        **({"export.hardware": record.hardware} if record else {}),
    }


def _export_record(folder: Path) -> ExportRecord | None:
    path = folder / "export" / RECORD_FILE
    return ExportRecord.read(path) if path.is_file() else None
