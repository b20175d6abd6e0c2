"""Reading and checking params.yaml."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import Field
from ruamel.yaml import YAML, YAMLError

from pipeline.experiment import Experiment, resolve
from pipeline.validation import SettingsError, mapping, validate
from rgbx.errors import RgbxError, suggest
from rgbx.models.catalogue import MODELS
from rgbx.schema import Schema

# A name goes into paths, stage commands and the registry.
EXPERIMENT_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")


class MlflowSettings(Schema):
    tracking_uri: str | None = Field(None, pattern=r"^[a-z][a-z0-9+]*://")
    """Null: mlflow.db in the project."""
    experiment: str = Field("rgbx", min_length=1)


class Params(Schema):
    selected: list[str]
    experiments: dict[str, Experiment]
    mlflow: MlflowSettings

    def experiment(self, name: str) -> Experiment:
        if name not in self.experiments:
            raise RgbxError(f"There is no experiment {name!r}. {suggest(name, self.experiments)}")
        return self.experiments[name]


def read_params(path: Path) -> Params:
    if not path.is_file():
        raise RgbxError(f"{path} does not exist. Run this in a project made by `rgbx init`.")
    try:
        return parse_params(YAML(typ="safe").load(path))
    except YAMLError as error:
        raise RgbxError(f"{path} is not valid YAML: {error}") from None


def parse_params(document: object) -> Params:
    """Raise a SettingsError that lists the faults of every experiment, selected or not."""
    top = mapping(document, "", Params.model_fields)
    written = mapping(top.get("experiments"), "experiments")
    experiments, faults = {}, []
    for name, content in written.items():
        try:
            if not EXPERIMENT_NAME.fullmatch(name):
                rule = "start a name with a letter, and use only letters, digits, _ and -"
                raise SettingsError([f"experiments.{name}: {rule}."])
            experiments[name] = resolve(name, content)
        except SettingsError as error:
            faults += error.faults
    selection = mapping(top.get("selected"), "selected", MODELS)
    for model in MODELS:
        faults += _selection_faults(model, selection.get(model), written, experiments)
    try:
        mlflow = validate(MlflowSettings, mapping(top.get("mlflow"), "mlflow"), "mlflow")
    except SettingsError as error:
        faults += error.faults
    if faults:
        raise SettingsError(faults)
    selected = [name for names in selection.values() for name in names]
    return Params(selected=selected, experiments=experiments, mlflow=mlflow)


def check_backbones(experiments: Iterable[Experiment]) -> None:
    """Apart from the other checks, because timm takes seconds to import."""
    from rgbx.models.backbone import check_backbone

    faults = []
    for experiment in experiments:
        try:
            check_backbone(experiment.network["backbone"])
        except RgbxError as error:
            faults.append(f"experiments.{experiment.name}.network.backbone: {error}")
    if faults:
        raise SettingsError(faults)


def _selection_faults(
    model: str, names: object, written: dict[str, Any], experiments: dict[str, Experiment]
) -> list[str]:
    where = f"selected.{model}"
    if not isinstance(names, list):
        return [f"{where}: expected a list of experiments, such as [] or [demo_{model}]."]
    faults = []
    for name in map(str, names):
        if name not in written:
            faults.append(f"{where}: there is no experiment {name!r}. {suggest(name, written)}")
        elif name in experiments and (actual := experiments[name].model) != model:
            faults.append(
                f"{where}: the model of {name} is {actual}. Move it to selected.{actual}."
            )
    return faults
