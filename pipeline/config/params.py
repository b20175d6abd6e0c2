"""Reading and checking params.yaml."""

import re
from pathlib import Path
from typing import Any

from pydantic import Field

from pipeline.config.cluster import ClusterSettings
from pipeline.config.sweeps import SweepSettings
from pipeline.config.yaml_files import load_yaml
from rgbx.base.errors import RgbxError, suggest
from rgbx.base.schema import Schema
from rgbx.base.validation import SettingsError, mapping, validate
from rgbx.experiments.experiment import Experiment, resolve
from rgbx.models.catalogue import model_names

# A name goes into paths, stage commands and the registry.
EXPERIMENT_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
NAME_RULE = "start a name with a letter, and use only letters, digits, _ and -"


class MlflowSettings(Schema):
    tracking_uri: str | None = Field(None, pattern=r"^[a-z][a-z0-9+]*://")
    """Null: mlflow.db in the project."""
    experiment: str = Field("rgbx", min_length=1)

    @property
    def served(self) -> bool:
        return str(self.tracking_uri).startswith("http")


class PromotionSettings(Schema):
    """The gates of `rgbx promote`. Margins are in points of IoU."""

    score_tolerance: float = Field(0.1, ge=0)
    """How far the stored model's mIoU may lie from the recorded one."""
    miou_margin: float = Field(0, ge=-100, le=100)
    """How far mIoU may fall below the champion's. A negative one asks for a gain."""
    class_margin: float = Field(5, ge=0, le=100)
    """How far any one class may fall."""
    least_frames: int = Field(5, ge=2)
    """How many frames a comparison needs that neither model has seen."""
    latency_ms: float | None = Field(None, gt=0)
    """The budget for one frame, from arrays to mask, on the machine that promotes."""


SECTIONS: dict[str, type[Schema]] = {
    "mlflow": MlflowSettings,
    "cluster": ClusterSettings,
    "promotion": PromotionSettings,
}


class Params(Schema):
    selected: list[str]
    experiments: dict[str, Experiment]
    sweeps: dict[str, SweepSettings]
    mlflow: MlflowSettings
    cluster: ClusterSettings
    promotion: PromotionSettings

    def experiment(self, name: str) -> Experiment:
        if name not in self.experiments:
            raise RgbxError(f"There is no experiment {name!r}. {suggest(name, self.experiments)}")
        return self.experiments[name]

    def sweep(self, name: str) -> SweepSettings:
        if name not in self.sweeps:
            raise RgbxError(
                f"There is no sweep {name!r} in params.yaml. {suggest(name, self.sweeps)}"
            )
        return self.sweeps[name]


def read_params(path: Path) -> Params:
    return parse_params_text(read_project_file(path), path)


def read_project_file(path: Path) -> str:
    if not path.is_file():
        raise RgbxError(f"{path} does not exist. Run this in a project made by `rgbx init`.")
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RgbxError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def parse_params_text(text: str, source: object = "params.yaml") -> Params:
    return parse_params(load_yaml(text, source))


def read_mlflow_settings(path: Path) -> MlflowSettings:
    """A problem in an experiment does not stand in the way."""
    section = mapping(load_yaml(read_project_file(path), path), "").get("mlflow")
    return validate(MlflowSettings, mapping(section, "mlflow"), "mlflow")


def parse_params(document: object) -> Params:
    """Raise a SettingsError that lists the problems of every experiment, selected or not."""
    top = mapping(document, "", Params.model_fields)
    written = mapping(top.get("experiments"), "experiments")
    experiments, problems = {}, []
    for name, content in written.items():
        try:
            if not EXPERIMENT_NAME.fullmatch(name):
                raise SettingsError([f"experiments.{name}: {NAME_RULE}."])
            experiments[name] = resolve(name, content)
        except SettingsError as error:
            problems += error.problems
    selection = mapping(top.get("selected"), "selected")
    for model, names in selection.items():
        problems += _selection_problems(model, names, written, experiments)

    def checked(schema: type[Schema], content: object, where: str) -> Any:
        try:
            return validate(schema, mapping(content, where), where)
        except SettingsError as error:
            problems.extend(error.problems)

    sections = {key: checked(schema, top.get(key), key) for key, schema in SECTIONS.items()}
    sweeps = {}
    for name, content in mapping(top.get("sweeps"), "sweeps").items():
        if not EXPERIMENT_NAME.fullmatch(name):
            problems.append(f"sweeps.{name}: {NAME_RULE}.")
        sweeps[name] = checked(SweepSettings, content, f"sweeps.{name}")
    if problems:
        raise SettingsError(problems)
    selected = [name for names in selection.values() for name in names]
    return Params(selected=selected, experiments=experiments, sweeps=sweeps, **sections)


def _selection_problems(
    model: str, names: object, written: dict[str, Any], experiments: dict[str, Experiment]
) -> list[str]:
    where = f"selected.{model}"
    if not isinstance(names, list):
        return [
            f"{where}: expected a list of experiments, such as [] or [{next(iter(written), '')}]."
        ]
    if names and model not in model_names():
        return [f"{where}: unknown key. {suggest(model, model_names())}"]
    problems = []
    for name in map(str, names):
        if name not in written:
            problems.append(f"{where}: there is no experiment {name!r}. {suggest(name, written)}")
        elif name in experiments and (actual := experiments[name].model) != model:
            problems.append(
                f"{where}: the model of {name} is {actual}. Move it to selected.{actual}."
            )
    return problems
