"""The report of one experiment, or of several side by side."""

from pathlib import Path

import numpy as np

from pipeline.report import images
from pipeline.report.gallery import Gallery
from pipeline.report.published import best_published, data_differences, setting_differences
from pipeline.report.results import ExperimentResults, common_splits
from pipeline.report.templates import write_page
from rgbx.evaluation.accumulator import interval_text
from rgbx.models.attention import within_class_variance


def write_report(compared: list[ExperimentResults], out: Path) -> None:
    _make_names_distinct(compared)
    splits, first = common_splits(compared), compared[0]
    histories = {}
    for result in compared:
        histories[result.name] = result.record.history
        if not compared[1:]:
            histories |= {step: record.history for step, record in result.extra_records.items()}
    dataset = first.manifest.dataset
    write_page(
        "page.html",
        out,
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


def _classes_in_use(compared: list[ExperimentResults], splits: list[str]) -> list[int]:
    pixels = np.array(compared[0].manifest.splits["train"].class_pixels)
    for matrix in (np.array(s.classes[split]["confusion"]) for s in compared for split in splits):
        pixels += matrix.sum(0) + matrix.sum(1)
    return np.flatnonzero(pixels).tolist()


def _make_names_distinct(compared: list[ExperimentResults]) -> None:
    if len({result.name for result in compared}) < len(compared):
        for number, result in enumerate(compared, 1):
            result.name += f" ({number})"
