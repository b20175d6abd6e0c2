"""An experiment: a recipe with the user's overrides laid over it, checked whole."""

from collections import ChainMap
from functools import cache
from importlib.resources import files
from typing import Any

from ruamel.yaml import YAML

from rgbx.base.errors import suggest
from rgbx.base.schema import Schema
from rgbx.base.validation import SettingsError, mapping, validate
from rgbx.data.settings import DataSettings
from rgbx.evaluation.settings import EvaluateSettings
from rgbx.export.settings import ExportSettings
from rgbx.models.catalogue import MODELS, Architecture, Model
from rgbx.training.settings import LossSettings, TrainSettings

DEFAULT_RECIPE = "tuned"


class Experiment(Schema):
    name: str
    model: str
    recipe: str
    data: DataSettings
    network: dict[str, Any]
    pretrain: TrainSettings | None = None
    train: TrainSettings
    loss: LossSettings
    evaluate: EvaluateSettings
    export: ExportSettings
    layers: list[dict[str, Any]]
    """The overrides as they were written, from which variations start."""

    @property
    def pretrained(self) -> bool | str:
        return self.network["pretrained"]

    @property
    def architecture(self) -> Architecture:
        settings = {key: value for key, value in self.network.items() if key != "pretrained"}
        return Architecture(name=self.model, settings=settings)

    @property
    def guided(self) -> bool:
        """Whether eq. 6 acts. Otherwise LRFNet's first two steps would change nothing."""
        return bool(self.architecture.attention_maps) and self.loss.eta > 0

    @property
    def pretrain_loss(self) -> LossSettings:
        """LRFNet's first step uses weighted cross entropy alone."""
        weights = self.loss.model_dump(include={"class_weights", "class_weight_power"})
        return LossSettings(**weights, eta=0)

    def varied(self, overrides: dict[str, Any]) -> "Experiment":
        """As if `overrides` were written over this experiment's own."""
        return resolve(self.name, *self.layers, overrides)

    def as_written(self) -> dict[str, Any]:
        """Every setting that applies to this model, as params.yaml would hold it."""
        unused = {"name", "layers"} | (set() if self.pretrain else {"pretrain"})
        settings = self.model_dump(mode="json", exclude=unused)
        foreign = _foreign_settings(MODELS[self.model])["loss"]
        settings["loss"] = {k: v for k, v in settings["loss"].items() if k not in foreign}
        return settings


@cache
def recipes() -> dict[str, Any]:
    return YAML(typ="safe").load(files(__package__).joinpath("recipes.yaml").read_bytes())


def resolve(name: str, *given: object) -> Experiment:
    """Each of `given` is laid over those before it, and all of them over the recipe."""
    where = f"experiments.{name}"
    layers = [mapping(layer, where) for layer in given]
    written = {key: value for layer in layers for key, value in layer.items()}
    model_name = _choice(written.get("model"), MODELS, f"{where}.model")
    recipe_name = _choice(written.get("recipe", DEFAULT_RECIPE), recipes(), f"{where}.recipe")
    model, recipe = MODELS[model_name], recipes()[recipe_name][model_name]
    schemas = _schemas(model)
    problems = _misplaced(written, schemas, where)
    overrides = [
        {section: mapping(layer.get(section), f"{where}.{section}") for section in schemas}
        for layer in layers
    ]
    for section, foreign in _foreign_settings(model).items():
        for layer in overrides:
            for key in sorted(foreign & layer[section].keys()):
                problems.append(f"{where}.{section}.{key}: {model_name} has no such setting.")
                del layer[section][key]
    dataset = ChainMap(*(layer["data"] for layer in reversed(overrides))).get("dataset")
    on_dataset = recipe.get("datasets", {}).get(str(dataset), {})

    sections: dict[str, Any] = {}
    for section, schema in schemas.items():
        if section == "pretrain" and "train" not in sections:
            continue  # it would repeat the problems of train
        values: dict[str, Any] = {}
        for layer in (recipe, on_dataset, *overrides):
            # What is set for train holds for LRFNet's first step too.
            for source in ("train", "pretrain") if section == "pretrain" else (section,):
                values = _overlay(values, layer.get(source, {}))
        try:
            sections[section] = validate(schema, values, f"{where}.{section}")
        except SettingsError as error:
            problems += error.problems
    for section in ("train", "pretrain"):
        if section in sections and (problem := _too_few_frames(sections[section], model)):
            problems.append(f"{where}.{section}.batch_size: {problem}")
            break
    if problems:
        raise SettingsError(problems)
    sections["network"] = sections["network"].model_dump()
    return Experiment(name=name, model=model_name, recipe=recipe_name, layers=layers, **sections)


def _overlay(values: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """Both `epochs` and `samples` say how long to train, so the later one holds."""
    return values | ({"epochs": None} if "samples" in layer else {}) | layer


def _schemas(model: Model) -> dict[str, type[Schema]]:
    return {
        "data": DataSettings,
        "network": model.settings,
        "train": TrainSettings,
        **({"pretrain": TrainSettings} if model.label_guided else {}),
        "loss": LossSettings,
        "evaluate": EvaluateSettings,
        "export": ExportSettings,
    }


def _choice(value: object, choices: dict[str, Any], where: str) -> str:
    if isinstance(value, str) and value in choices:
        return value
    problem = "missing" if value is None else f"{value!r} is not valid"
    raise SettingsError([f"{where}: {problem}. {suggest(value, choices)}"])


def _misplaced(written: dict[str, Any], schemas: dict[str, type[Schema]], where: str) -> list[str]:
    keys = ["model", "recipe", *schemas]
    homes = {
        key: section for section, schema in reversed(schemas.items()) for key in schema.model_fields
    }
    return [
        f"{where}.{key}: unknown key. "
        + (f"It belongs under {homes[key]}." if key in homes else suggest(key, keys))
        for key in written
        if key not in keys
    ]


def _foreign_settings(model: Model) -> dict[str, set[str]]:
    """By section, the keys that only other models have."""
    loss = {key for other in MODELS.values() for key in other.loss_settings}
    network = {key for other in MODELS.values() for key in other.settings.model_fields}
    return {
        "loss": loss - {*model.loss_settings},
        "network": network - model.settings.model_fields.keys(),
    }


def _too_few_frames(train: TrainSettings, model: Model) -> str | None:
    # Several GPUs synchronise BN, so one frame each is enough there.
    synchronised = train.device == "cuda" and train.workers > 1
    least = train.workers * (1 if synchronised else model.least_frames_per_worker)
    if train.batch_size >= least:
        return None
    return (
        f"{train.batch_size} frames are too few for {model.network} on {train.workers} "
        f"worker(s). The nearest valid value is {least}."
    )
