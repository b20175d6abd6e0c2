"""An experiment: a recipe with the user's overrides laid over it, checked whole."""

from collections.abc import Collection
from typing import Any

from pydantic import SerializeAsAny

from rgbx.base.errors import suggest
from rgbx.base.schema import Schema
from rgbx.base.validation import SettingsError, mapping, validate
from rgbx.data.settings import DataSettings
from rgbx.evaluation.settings import EvaluateSettings
from rgbx.export.settings import ExportSettings
from rgbx.models.catalogue import BUILT_IN, Architecture, find_model, model_names
from rgbx.models.model import ExtraTraining, Measurement, Model
from rgbx.models.settings import LossSettings
from rgbx.training.settings import TrainSettings

DEFAULT_RECIPE = "tuned"


class Experiment(Schema):
    name: str
    model: str
    recipe: str
    data: DataSettings
    network: dict[str, Any]
    extra_trainings: dict[str, TrainSettings]
    """The section of each `ExtraTraining` of the model, by its name."""
    train: TrainSettings
    loss: SerializeAsAny[LossSettings]
    evaluate: EvaluateSettings
    export: ExportSettings
    layers: list[dict[str, Any]]
    """The overrides as they were written, from which variants start."""

    @property
    def pretrained(self) -> bool | str:
        return self.network["pretrained"]

    @property
    def architecture(self) -> Architecture:
        settings = {key: value for key, value in self.network.items() if key != "pretrained"}
        return Architecture(name=self.model, settings=settings)

    @property
    def model_steps(self) -> tuple[ExtraTraining | Measurement, ...]:
        """The model's own steps, unless they would change nothing with these settings."""
        model = find_model(self.model)
        return model.steps if model.needs_steps(model.settings(**self.network), self.loss) else ()

    def trainings(self) -> dict[str, tuple[TrainSettings, LossSettings]]:
        """The settings of each training that runs, by its step."""
        extra = (step for step in self.model_steps if isinstance(step, ExtraTraining))
        found = {s.name: (self.extra_trainings[s.name], s.loss(self.loss)) for s in extra}
        return found | {"train": (self.train, self.loss)}

    def varied(self, overrides: dict[str, Any]) -> "Experiment":
        """As if `overrides` were written over this experiment's own."""
        return resolve(self.name, *self.layers, overrides)

    def as_written(self) -> dict[str, Any]:
        """Every setting, as params.yaml would hold it."""
        written: dict[str, Any] = {}
        for key, value in self.model_dump(mode="json", exclude={"name", "layers"}).items():
            written |= value if key == "extra_trainings" else {key: value}
        return written


def resolve(name: str, *given: object) -> Experiment:
    """Each of `given` is laid over those before it, and all of them over the recipe."""
    where = f"experiments.{name}"
    layers = [mapping(layer, where) for layer in given]
    written = {key: value for layer in layers for key, value in layer.items()}
    model_name = _choice(written.get("model"), model_names(), f"{where}.model")
    model = find_model(model_name)
    recipes, schemas = model.recipes, _schemas(model)
    if not recipes:
        raise SettingsError([f"{where}.model: the package of {model.network} lacks recipes.yaml."])
    recipe_name = _choice(written.get("recipe", DEFAULT_RECIPE), recipes, f"{where}.recipe")
    problems = _misplaced(written, schemas, where)
    overrides = [
        {section: mapping(layer.get(section), f"{where}.{section}") for section in schemas}
        for layer in layers
    ]
    for section in ("network", "loss"):
        of_others = {
            key for other in BUILT_IN.values() for key in _schemas(other)[section].model_fields
        }
        for layer in overrides:
            for key in sorted(layer[section].keys() & of_others - {*schemas[section].model_fields}):
                problems.append(f"{where}.{section}.{key}: {model_name} has no such setting.")
                del layer[section][key]
    recipe_layers = _recipe_layers(recipes[recipe_name], overrides)
    extra = [step.name for step in model.extra_trainings]
    sections: dict[str, Any] = {}
    for section, schema in schemas.items():
        if section in extra and "train" not in sections:
            continue  # it would repeat the problems of train
        values: dict[str, Any] = {}
        for layer in (*recipe_layers, *overrides):
            # What is set for train holds for every training.
            for source in ("train", section) if section in extra else (section,):
                values = _overlay(values, layer.get(source, {}))
        try:
            sections[section] = validate(schema, values, f"{where}.{section}")
        except SettingsError as error:
            problems += error.problems
    for section in ("train", *extra):
        if section in sections and (problem := _too_few_frames(sections[section], model)):
            problems.append(f"{where}.{section}.batch_size: {problem}")
            break
    if "data" in sections:
        x_kind = sections["data"].stated_kind
        if not x_kind and "x_kinds" in recipes[recipe_name]:
            problems.append(f"{where}.data.x_kind: {model_name} needs it: thermal, depth or hha.")
        network = sections.get("network")
        if x_kind and network and (problem := network.problem_with(x_kind)):
            problems.append(f"{where}.network.{problem}")
    if "train" in sections and sections["train"].cached_views and not model.frozen_encoder:
        problems.append(f"{where}.train.cached_views: {model_name} has no frozen encoder to cache.")
    if problems:
        raise SettingsError(problems)
    sections["network"] = sections["network"].model_dump()
    sections["extra_trainings"] = {section: sections.pop(section) for section in extra}
    return Experiment(name=name, model=model_name, recipe=recipe_name, layers=layers, **sections)


def _recipe_layers(recipe: dict[str, Any], overrides: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The recipe, and then what differs for this kind of second image and for this data set."""
    sections = (layer.get("data", {}) for layer in (recipe, *overrides))
    written = {key: value for section in sections for key, value in section.items()}
    try:
        data = validate(DataSettings, written, "data")
    except SettingsError:  # it is told with the other problems
        return [recipe]
    cases = {"x_kinds": data.stated_kind, "datasets": data.dataset}
    return [recipe, *(recipe.get(key, {}).get(case, {}) for key, case in cases.items())]


def _schemas(model: Model) -> dict[str, type[Schema]]:
    return {
        "data": DataSettings,
        "network": model.settings,
        "train": TrainSettings,
        **{step.name: TrainSettings for step in model.extra_trainings},
        "loss": model.loss,
        "evaluate": EvaluateSettings,
        "export": ExportSettings,
    }


def _overlay(values: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """Both `epochs` and `samples` say how long to train, so the later one holds."""
    return values | ({"epochs": None} if "samples" in layer else {}) | layer


def _choice(value: object, choices: Collection[str], where: str) -> str:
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


def _too_few_frames(train: TrainSettings, model: Model) -> str | None:
    # Several GPUs synchronise BN, so one frame each is enough there.
    synchronised = train.device == "cuda" and train.workers > 1
    least = train.workers * (1 if synchronised else model.least_frames_per_worker)
    if train.batch_size >= least:
        return None
    return (
        f"{train.batch_size} frames are too few for {model.title} on {train.workers} "
        f"worker(s). The nearest valid value is {least}."
    )
