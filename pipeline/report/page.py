"""Filling the page's template. Jinja escapes every value, so names stay text."""

from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from pipeline.report import images
from pipeline.report.gallery import Gallery
from pipeline.report.subject import Subject, common_splits
from pipeline.tables.published import best_published, data_differences, setting_differences
from rgbx.evaluation.attention import within_class_variance
from rgbx.models.catalogue import MODELS

SIGNATURE = '<meta name="generator" content="rgbx">'


def write_report(subjects: list[Subject], out: Path) -> None:
    _make_names_distinct(subjects)
    splits, first = common_splits(subjects), subjects[0]
    histories = {}
    for subject in subjects:
        histories[subject.name] = subject.record.history
        if subject.first_record and not subjects[1:]:
            histories["first step"] = subject.first_record.history
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    dataset = first.manifest.dataset
    page = templates.get_template("page.html").render(
        subjects=subjects,
        splits=splits,
        labels=first.config.labels,
        in_use=_classes_in_use(subjects, splits),
        kind=first.config.inputs.sensor.kind,
        networks={name: model.network for name, model in MODELS.items()},
        published=best_published(dataset),
        data_differences=data_differences(dataset, first.manifest) if dataset else [],
        setting_differences=lambda subject: setting_differences(subject.experiment, str(dataset)),
        curves=images.curves(histories),
        gallery=Gallery(subjects, splits[0]) if splits else None,
        colour_scale=images.picture(images.heat(np.linspace(0, 1, 128)[None], (10, 128))),
        within_class_variance=within_class_variance,
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(page, encoding="utf-8", errors="replace")


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(500)


def _classes_in_use(subjects: list[Subject], splits: list[str]) -> list[int]:
    pixels = np.array(subjects[0].manifest.splits["train"].class_pixels)
    for matrix in (np.array(s.classes[split]["confusion"]) for s in subjects for split in splits):
        pixels += matrix.sum(0) + matrix.sum(1)
    return np.flatnonzero(pixels).tolist()


def _make_names_distinct(subjects: list[Subject]) -> None:
    if len({subject.name for subject in subjects}) < len(subjects):
        for number, subject in enumerate(subjects, 1):
            subject.name += f" ({number})"
