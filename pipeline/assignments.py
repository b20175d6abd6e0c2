"""`--set KEY=VALUE` on the command line."""

from collections.abc import Iterable
from typing import Any

from ruamel.yaml import YAML, YAMLError

from rgbx.errors import RgbxError


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`train.epochs=1` becomes `{"train": {"epochs": 1}}`. Values are YAML."""
    nested: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        section, dot, name = key.strip().partition(".")
        if not equals or not section:
            raise RgbxError(f"--set {assignment}: write KEY=VALUE, such as train.epochs=1.")
        try:
            value = YAML(typ="safe").load(text)
        except YAMLError:
            raise RgbxError(f"--set {assignment}: the value is not valid YAML.") from None
        merge(nested, {section: {name: value} if dot else value})
    return nested


def merge(settings: dict[str, Any], overrides: dict[str, Any]) -> None:
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(settings.get(key), dict):
            merge(settings[key], value)
        else:
            settings[key] = value
