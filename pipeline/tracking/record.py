"""run.json: all that MLflow is told about one training, so that it can be told again."""

import time
from typing import Any

from pydantic import Field

from rgbx.base.schema import Document


class RunRecord(Document):
    key: str = Field(pattern="^[0-9a-f]{32}$")
    """Identifies the training in any MLflow database."""
    digest: str = ""
    """Of the settings, data and code that decide the weights."""
    name: str
    started_ms: int
    ended_ms: int | None = None
    settings: dict[str, Any]
    tags: dict[str, str]
    history: list[dict[str, float]] = []
    """One point of the curves for each epoch."""


def now_ms() -> int:
    return int(time.time() * 1000)


def trained_settings(final: RunRecord, first: RunRecord | None) -> dict[str, Any]:
    """The experiment, as params.yaml would hold it, from the records of its trainings."""
    return final.settings | ({"pretrain": first.settings["train"]} if first else {})
