"""run.json: all that MLflow is told about one training, so that it can be told again."""

import time
from typing import Any

from pydantic import Field

from rgbx.base.schema import Document
from rgbx.experiments.results import Results
from rgbx.models.model import Model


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


def extra_records(results: Results, model: Model) -> dict[str, RunRecord]:
    """The records of the model's extra trainings, as far as they have run."""
    files = {step.name: results.of_training(step.name).run for step in model.extra_trainings}
    return {name: RunRecord.read(file) for name, file in files.items() if file.is_file()}


def trained_settings(final: RunRecord, extra: dict[str, RunRecord]) -> dict[str, Any]:
    """The experiment, as params.yaml would hold it, from the records of its trainings."""
    return final.settings | {name: record.settings["train"] for name, record in extra.items()}
