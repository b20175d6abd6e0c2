"""The project's notes of trainings that may be taken up again, in .rgbx/trainings/.

A note leads from the digest of settings, data and code to the checkpoints and the MLflow run. It
stays until DVC has recorded the stage, since DVC deletes a stage's outputs before it runs again.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.cluster.storage import StorageFolder
from pipeline.config.params import MlflowSettings
from pipeline.project.paths import Project
from pipeline.tracking.record import RunRecord
from pipeline.tracking.tracker import Tracker, TrackingError, explained
from rgbx.base.errors import RgbxError
from rgbx.base.schema import Document

SECONDS_FOR_AN_ORPHAN_TO_END = 20


class ResumeRecord(Document):
    record: RunRecord
    storage: StorageFolder

    def folder(self, project: Project) -> StorageFolder:
        return self.storage.located(project) / "trainings" / self.record.key


class ResumeRecords:
    """The notes of one experiment, table or sweep."""

    def __init__(self, project: Project, mlflow: MlflowSettings, owner: str) -> None:
        self._project, self._mlflow = project, mlflow
        self._home = project.home / ".rgbx" / "trainings" / owner

    @contextmanager
    def claimed(self, fresh: ResumeRecord) -> Iterator[ResumeRecord]:
        """The earlier note of the same training, or else `fresh`."""
        path = self._path(fresh)
        self._home.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(path.with_suffix(".lock")).acquire(SECONDS_FOR_AN_ORPHAN_TO_END)
        except Timeout:
            raise RgbxError(f"{fresh.record.name} is running in another process.") from None
        with lock:
            if path.exists() and ResumeRecord.read(path).storage != fresh.storage:
                self._drop(path)
                path.unlink(missing_ok=True)
            note = ResumeRecord.read(path) if path.exists() else fresh
            self.keep(note)
            yield note

    def keep(self, note: ResumeRecord) -> None:
        note.write(self._path(note))

    def forget(self, step: str = "*", spare: int = 0) -> None:
        """Delete checkpoints and close runs, but for running trainings and the `spare` newest."""
        notes = sorted(self._home.glob(f"{step}-*.json"), key=lambda path: -path.stat().st_mtime)
        for path in notes[spare:]:
            with suppress(Timeout), FileLock(path.with_suffix(".lock"), blocking=False):
                self._drop(path)
                path.with_suffix(".lock").unlink(missing_ok=True)

    def _drop(self, path: Path) -> None:
        """The note stays as long as the storage or MLflow is away."""
        note = ResumeRecord.read(path)
        with suppress(OSError, TrackingError), explained(self._mlflow):
            note.folder(self._project).delete()
            tracker = Tracker(self._project, self._mlflow, patient=False)
            (tracker.restore if note.record.ended_ms else tracker.abandon)(note.record)
            path.unlink()

    def _path(self, note: ResumeRecord) -> Path:
        return self._home / f"{note.record.tags['step']}-{note.record.digest}.json"
