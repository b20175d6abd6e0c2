"""What the papers print, and how an experiment differs from theirs."""

import json
from collections.abc import Iterable
from copy import deepcopy
from typing import Any, NamedTuple

from rgbx.data.datasets import DATASETS
from rgbx.data.manifest import Manifest
from rgbx.experiments.experiment import Experiment, resolve
from rgbx.experiments.overrides import merge
from rgbx.models.catalogue import BUILT_IN, find_model

NOT_METHOD = {"workers", "device", "precision", "compile", "validations", "seed"}
"""Settings that say how a training is run, and not what it is."""


class Row(NamedTuple):
    name: str
    overrides: dict[str, Any]
    published: dict[str, float]


class Table(NamedTuple):
    name: str
    title: str
    model: str
    dataset: str
    columns: list[str]
    rows: list[Row]


def tables(models: Iterable[str] = BUILT_IN) -> dict[str, Table]:
    found = {}
    for model in models:
        for name, table in deepcopy(find_model(model).read_yaml("tables.yaml")).items():
            base, rows = table.pop("base"), []
            for label, row in table.pop("rows").items():
                overrides = deepcopy(base) | {"evaluate": {"scales": [1], "flip": False}}
                merge(overrides, deepcopy(row.pop("set", {})))
                rows.append(Row(label, overrides, row))
            found[name] = Table(name, model=model, rows=rows, **table)
    return found


def paper_experiment(model: str, dataset: str) -> Experiment:
    data = {"dataset": dataset, "path": f"data/{dataset}"}
    return resolve(f"paper_{dataset}", {"data": data, "model": model, "recipe": "paper"})


def best_published(dataset: str | None) -> tuple[str, dict[str, float], str] | None:
    """The model whose paper reports on a data set, all its figures there, and their protocol."""
    own = [
        row
        for table in tables().values()
        for row in table.rows
        if table.dataset == dataset and row.name == BUILT_IN[table.model].title
    ]
    figures = {column: value for row in own for column, value in row.published.items()}
    if not own:
        return None
    several = len(own[0].overrides["evaluate"]["scales"]) > 1
    return own[0].name, figures, "multi-scale" if several else "single scale"


def data_differences(dataset: str, manifest: Manifest) -> list[str]:
    if manifest.generated:
        return ["The data is generated scenes, whose scores say nothing about real frames."]
    known = DATASETS[dataset]
    if manifest.dataset != dataset:
        return [f"The data is {manifest.dataset or 'your own'}, and the paper's is {dataset}."]
    differences = []
    for split, official in known.official_frames:
        frames = manifest.splits[split].frames if split in manifest.splits else 0
        if frames != official:
            differences.append(
                f"The {split} split has {frames} frames, and the paper's {official}."
            )
    if len(manifest.labels.classes) != len(known.labels.classes):
        differences.append("The classes are not the paper's.")
    return differences


def setting_differences(
    experiment: Experiment, dataset: str, overrides: dict[str, Any] | None = None
) -> list[str]:
    """Against the `paper` recipe, with a row's `overrides` laid over it."""
    if "paper" not in experiment.architecture.model.recipes:
        return []
    paper = paper_experiment(experiment.model, dataset).varied(overrides or {})

    def flat(source: Experiment) -> dict[str, Any]:
        sections = {"network": source.network, "train": source.train.effective()}
        sections["loss"] = source.loss.effective()
        settings = {f"{s}.{k}": v for s, values in sections.items() for k, v in values.items()}
        for step, (train, _) in source.trainings().items():
            own = train.effective().items()
            settings |= {f"{step}.{k}": v for k, v in own if v != sections["train"].get(k)}
        return {k: v for k, v in settings.items() if k.split(".")[1] not in NOT_METHOD}

    ours, theirs = flat(experiment), flat(paper)
    return [
        f"{key} is {json.dumps(value)}"
        + (f" (paper: {json.dumps(theirs[key])})" if key in theirs else "")
        for key, value in ours.items()
        if key not in theirs or theirs[key] != value
    ]
