"""Checking a section of params.yaml, with messages that name the key and the nearest valid one."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from rgbx.base.errors import RgbxError, suggest
from rgbx.base.schema import Schema

Section = TypeVar("Section", bound=Schema)


class SettingsError(RgbxError):
    def __init__(self, problems: Iterable[str]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__("\n  ".join(["These settings are not valid:", *self.problems]))


def validate(section: type[Section], values: object, where: str) -> Section:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        problems: dict[str, str] = {}
        for details in error.errors():  # a value that fits no form of a union gives one for each
            key, _, problem = _explain(details, section, where).partition(": ")
            problems.setdefault(key, problem)
        raise SettingsError(f"{key}: {problem}" for key, problem in problems.items()) from None


def mapping(value: object, where: str, keys: Iterable[str] | None = None) -> dict[str, Any]:
    """A section as a dict; an empty one may be null."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise SettingsError([f"{where}: expected `key: value` lines below it, not {value!r}."])
    if keys is not None and (unknown := [key for key in value if key not in keys]):
        raise SettingsError(
            f"{where}.{key}: unknown key. {suggest(key, keys)}".lstrip(".") for key in unknown
        )
    return {str(key): content for key, content in value.items()}


def _explain(error: ErrorDetails, section: type[Schema], where: str) -> str:
    field, *inner = error["loc"] or ("",)
    key = f"{where}.{field}".rstrip(".") + "".join(f"[{i}]" for i in inner if isinstance(i, int))
    value, context = error["input"], error.get("ctx", {})
    if error["type"] in ("extra_forbidden", "invalid_key"):
        return f"{key}: unknown key. {suggest(field, section.model_fields)}"
    if error["type"] == "value_error":
        return f"{key}: {context['error']}"
    if error["type"] == "literal_error":
        choices = re.split(", | or ", context["expected"].replace("'", ""))
        return f"{key}: {value!r} is not valid. {suggest(value, choices)}"
    bound = context.get("ge", context.get("le"))
    nearest = "" if bound is None else f" The nearest valid value is {bound:g}."
    return f"{key}: {value!r} is not valid. {error['msg']}.{nearest}"
