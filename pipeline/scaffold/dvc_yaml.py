"""A project's dvc.yaml, from the steps that its models declare."""

from collections.abc import Iterable

from jinja2 import Environment, PackageLoader, StrictUndefined

from rgbx.models.catalogue import find_model
from rgbx.models.model import Measurement, Model


def last_training_stage(model: Model) -> str:
    return "retrain" if model.extra_trainings else "train"


def dvc_yaml(models: Iterable[str]) -> str:
    templates = Environment(
        loader=PackageLoader("pipeline", "template"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.tests["measurement"] = lambda step: isinstance(step, Measurement)
    templates.globals["last_training_stage"] = last_training_stage
    declared = {name: find_model(name) for name in models}
    return templates.get_template("dvc.yaml.jinja").render(models=declared)
