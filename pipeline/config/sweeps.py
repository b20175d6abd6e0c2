"""One entry of the `sweeps` section."""

from typing import Any, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from rgbx.base.errors import RgbxError
from rgbx.base.schema import Schema

SWITCH_WORDS = {"yes": True, "on": True, "no": False, "off": False}


class Range(Schema):
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise RgbxError("low must be under high, and above 0 for log.")
        return self


class SweepSettings(Schema):
    experiment: str
    space: dict[str, Range | list[Any]] = Field(min_length=1)
    """For each setting, by its dotted name, a range or a list of choices."""
    trials: int = Field(8, ge=1, le=10_000)
    side_by_side: int | None = Field(None, ge=1)
    """Trials at a time. Null: one for each node, or for each GPU, as far as their workers fit."""
    first_cut: float = Field(0.25, ge=0.01, le=1)
    """The share of a training after which ASHA first stops the worse half. 1 stops none."""
    seed: int = Field(0, ge=0, lt=2**31)

    @field_validator("space", mode="before")
    @classmethod
    def _dotted(cls, space: object) -> object:
        """Settings may be nested as in an experiment."""
        if not isinstance(space, dict):
            return space
        flat: dict[str, Any] = {}
        for key, content in space.items():
            nested = isinstance(content, dict) and "." not in str(key)
            flat |= {f"{key}.{k}": v for k, v in content.items()} if nested else {key: content}
        if "model" in flat:
            raise RgbxError("A sweep varies one model. Declare a sweep for each.")
        return {key: _dimension(key, content) for key, content in flat.items()}


def _dimension(key: str, content: object) -> Range | list[Any]:
    if isinstance(content, list) and content:
        return [SWITCH_WORDS.get(str(choice), choice) for choice in content]
    try:
        return Range.model_validate(content)
    except ValidationError:
        raise RgbxError(
            f"{key}: give a list of choices, or a range such as {{low: 0.01, high: 1, log: true}} "
            "with low under high, and above 0 for log."
        ) from None
