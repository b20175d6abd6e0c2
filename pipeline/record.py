"""run.json: all that MLflow is told about one training, so that it can be told again."""

from typing import Any

from pydantic import Field

from rgbx.schema import Document


class RunRecord(Document):
    key: str = Field(pattern="^[0-9a-f]{32}$")
    """Identifies the training in any MLflow database."""
    name: str
    started_ms: int
    ended_ms: int | None = None
    settings: dict[str, Any]
    tags: dict[str, str]
    history: list[dict[str, float]] = []
    """One point of the curves for each epoch."""
