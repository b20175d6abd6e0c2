"""`--set KEY=VALUE` on the command line."""

from collections.abc import Iterable
from typing import Any

from ruamel.yaml import YAML, YAMLError

from pipeline.validation import mapping
from rgbx.errors import RgbxError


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


def nested(values: dict[str, Any]) -> dict[str, Any]:
    sections: dict[str, Any] = {}
    for key, value in values.items():
        section, dot, name = key.partition(".")
        merge(sections, {section: {name: value} if dot else value})
    return sections


def merge(settings: dict[str, Any], overrides: dict[str, Any]) -> None:
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(settings.get(key), dict):
            merge(settings[key], value)
        else:
            settings[key] = value
