"""`--set KEY=VALUE` on the command line."""

from collections.abc import Iterable
from typing import Any

from ruamel.yaml import YAML, YAMLError

from rgbx.base.errors import RgbxError
from rgbx.base.validation import mapping
from rgbx.experiments.overrides import nested


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`train.epochs=1` becomes `{"train": {"epochs": 1}}`. Values are YAML."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals or not key.strip().partition(".")[0]:
            raise RgbxError(f"--set {assignment}: write KEY=VALUE, such as train.epochs=1.")
        try:
            values[key.strip()] = YAML(typ="safe").load(text)
        except YAMLError:
            raise RgbxError(f"--set {assignment}: the value is not valid YAML.") from None
    return nested(values)


def data_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """For a command that takes only keys of `data`."""
    return mapping(mapping(parse_assignments(assignments), "", ["data"]).get("data"), "data")
