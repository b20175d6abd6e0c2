"""Laying settings over others."""

import os
from collections.abc import Mapping
from typing import Any

from rgbx.base.errors import RgbxError


def merge(settings: dict[str, Any], overrides: dict[str, Any]) -> None:
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(settings.get(key), dict):
            merge(settings[key], value)
        else:
            settings[key] = value


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """`{"train.epochs": 1}` becomes `{"train": {"epochs": 1}}`, and paths become text."""
    if not isinstance(values, Mapping):
        raise RgbxError('Give settings as a dictionary, such as {"train.epochs": 1}.')
    sections: dict[str, Any] = {}
    for key, value in values.items():
        section, dot, name = str(key).partition(".")
        merge(sections, _plain({section: {name: value} if dot else value}))
    return sections


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(content) for key, content in value.items()}
    return os.fspath(value) if isinstance(value, os.PathLike) else value
