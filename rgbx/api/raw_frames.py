"""A split of raw data, read as a model's own data was."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rgbx.base.errors import DataError, RgbxError, suggest
from rgbx.base.validation import validate
from rgbx.data.checks.dataset import DatasetCheck
from rgbx.data.manifest import EVERY_FRAME, SPLITS
from rgbx.data.readers.catalogue import read_dataset
from rgbx.data.settings import DataSettings
from rgbx.experiments.steps import DATA_SETTINGS_KEY
from rgbx.frames.pairs import Frame
from rgbx.models.folder import ModelConfig


class RawFrames:
    """Where the data has no such split of its own, it is the frames that the model held out."""

    def __init__(
        self,
        config: ModelConfig,
        path: Path,
        split: str,
        dataset: str | None,
        given: dict[str, Any],
    ) -> None:
        """`given` overrides the model's `data` settings."""
        if split not in (*SPLITS, EVERY_FRAME):
            raise RgbxError(f"{split!r} is not a split. {suggest(split, (*SPLITS, EVERY_FRAME))}")
        self._config, self._split = config, split
        self._recorded = config.frames.splits() if config.frames else {}
        settings = _data_settings(config, path, dataset, given)
        checked = self._checked = DatasetCheck(path, settings, for_training=False)
        self.labels = checked.labels
        if difference := config.labels.difference(checked.labels, "in the model", "there"):
            raise RgbxError(f"{path} has other classes than the model: {difference}.")
        if checked.problems:
            raise DataError(checked.problems)
        held_out = self._recorded.values() if "train" in checked.splits else ()
        if split not in (*checked.splits, EVERY_FRAME) and split not in held_out:
            choices = ", ".join(dict.fromkeys([*checked.splits, *held_out, EVERY_FRAME]))
            raise RgbxError(f"{path} has no {split} split. Give one of: {choices}.")
        # In another type the unit may differ, which `predict` recognises or refuses.
        certain = "x_unit" in given or checked.sensor.dtype == config.inputs.sensor.dtype
        self.x_unit = checked.sensor.stored_unit if certain else None

    def __iter__(self) -> Iterator[Frame]:
        """Problems with the data are raised at the end."""
        checked, found = self._checked, False
        for own, passed in checked.frames("evaluate"):
            recorded = self._recorded.get(passed.id, own)
            split = recorded if own == "train" and recorded not in checked.splits else own
            if self._split in (split, EVERY_FRAME):
                found = True
                yield passed.frame
        if checked.problems:
            raise DataError(checked.problems)
        drawn_anew = self._split in checked.data.held_out
        if not found or (drawn_anew and checked.fingerprint() != self._config.data_fingerprint):
            raise RgbxError(
                f"{checked.path} has no {self._split} split of its own, and the frames that the "
                "model held out cannot be found in it. Give data with its own splits, or take "
                f"the split {EVERY_FRAME}."
            )


def _data_settings(
    config: ModelConfig, path: Path, dataset: str | None, given: dict[str, Any]
) -> DataSettings:
    labels, sensor = config.labels, config.inputs.sensor
    written: dict[str, Any] = {
        "path": str(path),
        "dataset": dataset or config.origin.get("dataset"),
    }
    written |= {"x_kind": sensor.kind, "x_unit": sensor.stored_unit}
    written |= sensor.model_dump(include={"zero_is_missing", "homography", "swap_bytes"})
    if written["dataset"] == config.origin.get("dataset"):
        written |= labels.model_dump(exclude={"ids"}) | {"label_ids": labels.ids}
        written |= json.loads(str(config.origin.get(DATA_SETTINGS_KEY, "{}")))
    excluded: Any = written.pop("exclude", [])
    # Only for a model that records no frames is the split drawn again.
    unsplit = {"val_fraction": 0, "test_fraction": 0} if config.frames else {}
    settings = validate(DataSettings, written | given | unsplit, "data")
    if excluded and "exclude" not in given:  # other data need not have those frames
        names = {pair.name for pair in read_dataset(path, settings).pairs()}
        return settings.model_copy(update={"exclude": sorted(names & {*excluded})})
    return settings
