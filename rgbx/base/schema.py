"""Base classes for checked settings and for versioned JSON files."""

import json
from pathlib import Path
from typing import ClassVar, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from rgbx.base.atomic import write_whole
from rgbx.base.errors import RgbxError


def is_unset(value: object) -> bool:
    """For `exclude_if`, so that a newer key changes no file or fingerprint until it is used."""
    return not value


class Schema(BaseModel):
    """Keyword-only and immutable. Unknown keys and bad values are refused."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        coerce_numbers_to_str=True,
    )

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_as_number(cls, value: object, info: ValidationInfo) -> object:
        annotation = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, bool) and bool not in (annotation, *get_args(annotation)):
            raise RgbxError(f"{str(value).lower()} is not valid here: this is not a switch.")
        return value


class Document(Schema):
    """A JSON file that users keep, so it carries the version of its format."""

    FORMAT: ClassVar[int] = 1
    """Earlier versions are read too, so a new key needs a default."""

    def as_json(self) -> str:
        return json.dumps({"format_version": self.FORMAT, **self.model_dump(mode="json")}, indent=1)

    def write(self, path: Path) -> None:
        write_whole(path, self.as_json() + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.from_json(path.read_bytes(), str(path))
        except FileNotFoundError:
            raise RgbxError(f"{path} does not exist.") from None

    @classmethod
    def from_json(cls, text: str | bytes, source: str) -> Self:
        try:
            content = json.loads(text)
            version = content.pop("format_version")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            if "<<<<<<< " in str(text):
                raise RgbxError(f"{source} holds a merge conflict. Resolve it.") from None
            raise RgbxError(f"{source} is damaged or was not written by rgbx ({error}).") from None
        if version not in range(1, cls.FORMAT + 1):
            raise RgbxError(
                f"{source} has format version {version}, and this rgbx reads up to {cls.FORMAT}. "
                "Upgrade rgbx."
            )
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            raise RgbxError(f"{source} is damaged: {key}: {first['msg']}.") from None
