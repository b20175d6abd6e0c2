"""`rgbx score`: the scores as text or as JSON."""

import argparse
import json
from typing import Any

from pipeline.config.assignments import data_assignments
from pipeline.config.params import read_params
from pipeline.project.paths import Project
from rgbx.base.errors import RgbxError
from rgbx.base.tables import as_markdown
from rgbx.base.validation import validate
from rgbx.data.settings import DataSettings
from rgbx.evaluation.accumulator import interval_text
from rgbx.evaluation.masks import pair_masks, score_masks


def run_score(options: argparse.Namespace) -> None:
    data = _data_settings(options)
    pairs = pair_masks(options.predictions, options.labels, options.list)
    metrics = score_masks(pairs, data, options.indices, options.label_indices)
    scores, table = metrics.headline(), metrics.by_class(data.label_scheme().classes)
    source = {"labels": str(options.labels), "list": options.list and str(options.list)}
    protocol = "one confusion matrix over all frames, at the size of the masks"
    if options.json:
        print(json.dumps(scores | source | {"protocol": protocol} | table))
        return
    subsets = {"all": scores} | {k: v for k, v in scores.items() if isinstance(v, dict)}
    columns = ("frames", "miou", "macc", "pixel_accuracy")
    headline = [[name, *(_cell(values[c]) for c in columns)] for name, values in subsets.items()]
    classes = zip(
        table["classes"], map(_cell, table["iou"]), map(_cell, table["accuracy"]), strict=True
    )
    print(as_markdown([["Class", "IoU", "Accuracy"], *classes]), end="\n\n")
    print(as_markdown([["", "Frames", "mIoU", "mAcc", "Pixel accuracy"], *headline]), end="\n\n")
    if interval := interval_text(scores):
        print(f"95% interval of mIoU: {interval}")
    for name, values in subsets.items():
        if values["absent_classes"]:
            print(
                "{name}: with the absent classes ({absent_classes}) counted as 0, mIoU is "
                "{miou_absent_as_zero:.3f} and mAcc {macc_absent_as_zero:.3f}".format(
                    name=name, **values
                )
            )
    print(f"Against {options.labels}: {protocol}.")


def _data_settings(options: argparse.Namespace) -> DataSettings:
    written: dict[str, Any] = {}
    if options.experiment:
        data = read_params(Project.here().params).experiment(options.experiment).data
        written = data.model_dump(exclude_none=True, exclude={"scenes"})
    written |= data_assignments(options.set)
    if options.dataset:
        written["dataset"] = options.dataset
    if not written.get("dataset") and not written.get("classes"):
        raise RgbxError("Say what the classes are: --dataset, --experiment or --set data.classes=.")
    return validate(DataSettings, written | {"path": str(options.labels)}, "data")


def _cell(value: float | None) -> str:
    return "absent" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
