"""`rgbx.evaluate`."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rgbx.base.errors import DataError, RgbxError, suggest
from rgbx.base.validation import mapping, validate
from rgbx.data.checks.dataset import DatasetCheck
from rgbx.data.manifest import SPLITS
from rgbx.data.readers.catalogue import read_dataset
from rgbx.data.settings import DataSettings
from rgbx.evaluation.deployed import deployed_confusion
from rgbx.evaluation.metrics import Scores, score
from rgbx.experiments.overrides import nested
from rgbx.experiments.steps import DATA_SETTINGS_KEY
from rgbx.inference.loading import export_at, load
from rgbx.inference.segmenter import Segmenter
from rgbx.models.folder import ModelConfig

EVERY_FRAME = "all"


def evaluate(
    model: Segmenter | str | os.PathLike[str],
    data: str | os.PathLike[str],
    dataset: str | None = None,
    split: str = "val",
    settings: Mapping[str, Any] | None = None,
) -> Scores:
    """Score a segmenter, model folder or export on a `split` of raw data, or on `all` of it.

    The data is read as the model's own was, unless `settings` says otherwise:
    `{"data.x_folder": "ir"}`. Scores are in percent, at one scale and at the labels' size.
    """
    if split not in (*SPLITS, EVERY_FRAME):
        raise RgbxError(f"{split!r} is not a split. {suggest(split, (*SPLITS, EVERY_FRAME))}")
    if not isinstance(model, Segmenter):
        model = load(model, backend="auto" if export_at(Path(model)) else "torch")
    overrides = nested(settings or {})
    given = mapping(overrides.pop("data", None), "data")
    if overrides or "path" in given:
        raise RgbxError("rgbx.evaluate takes only settings under data, other than its path.")
    path, config = Path(data).expanduser(), model.config
    checked = DatasetCheck(path, _data_settings(config, path, dataset, given), for_training=False)
    _check_fit(checked, config, split)
    # In another type the readings may be in another unit, which `predict` recognises or refuses.
    certain = "x_unit" in given or checked.sensor.dtype == config.inputs.sensor.dtype
    frames = (
        passed.frame for name, passed in checked.frames("evaluate") if split in (name, EVERY_FRAME)
    )
    matrix = deployed_confusion(
        model, frames, checked.labels, checked.sensor.unit if certain else None
    )
    if checked.problems:
        raise DataError(checked.problems)
    trained_on_it = checked.fingerprint() == config.origin.get("data_fingerprint")
    if split in checked.data.held_out and not trained_on_it:
        raise RgbxError(
            f"{path} has no {split} split of its own, and is not just the model's training data, "
            "so frames held out now may be frames that it has seen. Give data with its "
            f'own splits, or split="{EVERY_FRAME}" for frames that are all new.'
        )
    return score(matrix)


def _data_settings(
    config: ModelConfig, path: Path, dataset: str | None, given: dict[str, Any]
) -> DataSettings:
    labels, sensor = config.labels, config.inputs.sensor
    written: dict[str, Any] = {
        "path": str(path),
        "dataset": dataset or config.origin.get("dataset"),
    }
    written |= {"x_kind": sensor.kind, "x_unit": sensor.unit}
    written |= sensor.model_dump(include={"zero_is_missing", "homography"})
    if written["dataset"] == config.origin.get("dataset"):
        written |= labels.model_dump(exclude={"ids"}) | {"label_ids": labels.ids}
        written |= json.loads(str(config.origin.get(DATA_SETTINGS_KEY, "{}")))
    excluded: Any = written.pop("exclude", [])
    settings = validate(DataSettings, written | given, "data")
    if excluded and "exclude" not in given:  # other data need not have those frames
        names = {f.name for frames in read_dataset(path, settings).splits.values() for f in frames}
        return settings.model_copy(update={"exclude": sorted(names & {*excluded})})
    return settings


def _check_fit(checked: DatasetCheck, config: ModelConfig, split: str) -> None:
    own, theirs = (
        dict(zip(labels.ids, labels.classes, strict=True))
        for labels in (config.labels, checked.labels)
    )
    if own != theirs:
        value = min(k for k in own.keys() | theirs.keys() if own.get(k) != theirs.get(k))
        raise RgbxError(
            f"{checked.path} has other classes than the model: {value} is "
            f"{theirs.get(value, 'unused')} there, and {own.get(value, 'unused')} in the model."
        )
    if checked.problems:
        raise DataError(checked.problems)
    if split not in (*checked.splits, EVERY_FRAME):
        choices = ", ".join([*checked.splits, EVERY_FRAME])
        raise RgbxError(f"{checked.path} has no {split} split. Give one of: {choices}.")
