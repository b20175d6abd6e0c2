"""The experiment that raw data gets where the user says nothing."""

from pathlib import Path
from typing import Any

from rgbx.base.validation import mapping, validate
from rgbx.data.detection.settings import detect_settings
from rgbx.data.readers.catalogue import check_present, data_folder
from rgbx.data.settings import DataSettings
from rgbx.models.catalogue import default_model


def data_section(data: Path, dataset: str | None, overrides: object) -> dict[str, Any]:
    """`overrides`, and what the files tell of the rest."""
    written: dict[str, Any] = {"path": str(data), "dataset": dataset}
    check_present(data, validate(DataSettings, written, "data"))
    written["path"] = str(data_folder(data.resolve()))
    written |= mapping(overrides, "data")
    return written | detect_settings(Path(written["path"]), validate(DataSettings, written, "data"))


def model_for(section: dict[str, Any]) -> str:
    settings = validate(DataSettings, section, "data")
    kind = settings.x_kind or (settings.known.x_kind if settings.known else None)
    assert kind
    return default_model(kind)


def experiment_name(section: dict[str, Any], model: str) -> str:
    return f"{section['dataset'] or 'own'}_{model}"
