"""Filling the page's template. Jinja escapes every value, so names stay text."""

from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from pipeline.report import images
from pipeline.report.gallery import Gallery
from pipeline.report.published import best_published, data_differences, setting_differences
from pipeline.report.results import ExperimentResults, common_splits
from rgbx.evaluation.accumulator import interval_text
from rgbx.models.attention import within_class_variance

SIGNATURE = '<meta name="generator" content="rgbx">'


def write_report(compared: list[ExperimentResults], out: Path) -> None:
    _make_names_distinct(compared)
    splits, first = common_splits(compared), compared[0]
    histories = {}
    for result in compared:
        histories[result.name] = result.record.history
        if not compared[1:]:
            histories |= {step: record.history for step, record in result.extra_records.items()}
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    dataset = first.manifest.dataset
    page = templates.get_template("page.html").render(
        compared=compared,
        splits=splits,
        labels=first.config.labels,
        in_use=_classes_in_use(compared, splits),
        kind=first.config.inputs.sensor.kind,
        published=best_published(dataset),
        data_differences=data_differences(dataset, first.manifest) if dataset else [],
        setting_differences=lambda result: setting_differences(result.experiment, str(dataset)),
        curves=images.curves(histories),
        gallery=Gallery(compared, splits[0]) if splits else None,
        colour_scale=images.picture(images.heat(np.linspace(0, 1, 128)[None], (10, 128))),
        interval_text=interval_text,
        within_class_variance=within_class_variance,
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, encoding="utf-8", errors="replace")


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(500)


def _classes_in_use(compared: list[ExperimentResults], splits: list[str]) -> list[int]:
    pixels = np.array(compared[0].manifest.splits["train"].class_pixels)
    for matrix in (np.array(s.classes[split]["confusion"]) for s in compared for split in splits):
        pixels += matrix.sum(0) + matrix.sum(1)
    return np.flatnonzero(pixels).tolist()


def _make_names_distinct(compared: list[ExperimentResults]) -> None:
    if len({result.name for result in compared}) < len(compared):
        for number, result in enumerate(compared, 1):
            result.name += f" ({number})"
