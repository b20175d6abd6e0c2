"""trials.json: all that a sweep has done, from which it goes on after a kill."""

from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict

from pipeline.cluster.storage import StorageFolder
from pipeline.project.paths import Project
from pipeline.tracking.record import RunRecord
from rgbx.base.schema import Document, Schema

JOURNAL_FILE = "trials.json"
SCORE = "working_val_miou"


class Trial(Schema):
    model_config = ConfigDict(frozen=False)

    number: int
    values: dict[str, Any]
    status: Literal["running", "finished", "stopped", "failed"] = "running"
    current: bool = False
    """Whether these were the experiment's own values when the sweep began."""
    record: RunRecord | None = None
    epochs: int = 1
    miou: float | None = None
    """On val at the labels' size, once it has finished."""
    error: str = ""
    logged: bool = False
    """Whether its MLflow run is complete and closed."""

    def validations(self) -> list[tuple[float, float]]:
        """The percent of the training that was done, and mIoU at the working scale."""
        history = self.record.history if self.record else []
        return [
            (100 * point["epoch"] / self.epochs, point[SCORE])
            for point in history
            if SCORE in point
        ]


class Journal(Document):
    experiment: str
    record: RunRecord
    """Of the MLflow run in which the trials are nested."""
    storage: StorageFolder
    trials: list[Trial] = []

    def folder(self, project: Project) -> StorageFolder:
        return self.storage.located(project) / "sweeps" / self.record.key

    def ranked(self) -> list[Trial]:
        """Finished trials by score, then stopped ones by how far they came, then the rest."""

        def standing(trial: Trial) -> tuple[float, ...]:
            if trial.miou is not None:
                return 2, trial.miou
            return (1, *trial.validations()[-1]) if trial.status == "stopped" else (0,)

        return sorted(self.trials, key=standing, reverse=True)


def latest(project: Project, name: str) -> Path:
    return project.root / "sweeps" / name / "latest"
