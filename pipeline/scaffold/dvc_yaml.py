"""A project's dvc.yaml, from the steps that its models declare."""

from collections.abc import Iterable

from jinja2 import Environment, PackageLoader, StrictUndefined

from rgbx.models.catalogue import find_model
from rgbx.models.model import Measurement


def dvc_yaml(models: Iterable[str]) -> str:
    templates = Environment(
        loader=PackageLoader("pipeline", "template"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.tests["measurement"] = lambda step: isinstance(step, Measurement)
    declared = {name: find_model(name) for name in models}
    return templates.get_template("dvc.yaml.jinja").render(models=declared)
