"""The experiment that raw data gets where the user says nothing."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from rgbx.base.errors import RgbxError
from rgbx.base.validation import mapping, validate
from rgbx.data.detection.settings import detect_settings
from rgbx.data.readers.catalogue import check_present, data_folder
from rgbx.data.settings import DataSettings
from rgbx.experiments.experiment import resolve
from rgbx.experiments.network_check import check_networks
from rgbx.experiments.pretrained import check_pretrained
from rgbx.models.catalogue import default_models, find_model


def data_section(data: Path, dataset: str | None, overrides: object) -> dict[str, Any]:
    """`overrides`, and what the files tell of the rest."""
    written: dict[str, Any] = {"path": str(data), "dataset": dataset}
    check_present(data, validate(DataSettings, written, "data"))
    written["path"] = str(data_folder(data.resolve()))
    written |= mapping(overrides, "data")
    return written | detect_settings(Path(written["path"]), validate(DataSettings, written, "data"))


def model_for(section: dict[str, Any], recipe: object, overrides: dict[str, Any]) -> str:
    """The first default for this kind of second image that has the recipe and takes the overrides.

    So `paper`, a ResNet or `network.slim` each lead to a paper's model.
    """
    kind = validate(DataSettings, section, "data").stated_kind
    assert kind
    names = default_models(kind)
    for name in names:
        with suppress(RgbxError):
            written = {"data": section, "model": name, "recipe": recipe}
            experiment = resolve(name, written, overrides)
            check_networks([experiment])
            start = Path(str(experiment.pretrained)).expanduser()
            if start.is_dir():
                check_pretrained(experiment, start)
            return name
    # Its settings are refused next, with the reason.
    with_recipe = (n for n in names if str(recipe) in find_model(n).recipes)
    return next(with_recipe, names[-1])


def experiment_name(section: dict[str, Any], model: str) -> str:
    return f"{section['dataset'] or 'own'}_{model}"
