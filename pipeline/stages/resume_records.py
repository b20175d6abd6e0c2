"""Records of the trainings that may be resumed, in .rgbx/trainings/.

A record leads from the digest of settings, data and code to the checkpoints and the MLflow run. It
stays until DVC has recorded the stage, since DVC deletes a stage's outputs before it runs again.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.cluster.storage import StorageFolder
from pipeline.config.params import MlflowSettings
from pipeline.project.paths import Project
from pipeline.tracking.record import RunRecord
from pipeline.tracking.tracker import Tracker, TrackingError, explained
from rgbx.base.locks import exclusive
from rgbx.base.schema import Document

SECONDS_FOR_AN_ORPHAN_TO_END = 20


class ResumeRecord(Document):
    record: RunRecord
    storage: StorageFolder

    def folder(self, project: Project) -> StorageFolder:
        return self.storage.located(project) / "trainings" / self.record.key


class ResumeRecords:
    """The records of one experiment, table or sweep."""

    def __init__(self, project: Project, mlflow: MlflowSettings, owner: str) -> None:
        self._project, self._mlflow = project, mlflow
        self._home = project.home / ".rgbx" / "trainings" / owner

    @contextmanager
    def claimed(self, fresh: ResumeRecord) -> Iterator[ResumeRecord]:
        """The earlier record of the same training, or else `fresh`."""
        path = self._path(fresh)
        refusal = f"{fresh.record.name} is running in another process."
        with exclusive(path.with_suffix(".lock"), refusal, SECONDS_FOR_AN_ORPHAN_TO_END):
            if path.exists() and ResumeRecord.read(path).storage != fresh.storage:
                self._drop(path)
                path.unlink(missing_ok=True)
            entry = ResumeRecord.read(path) if path.exists() else fresh
            self.keep(entry)
            yield entry

    def keep(self, entry: ResumeRecord) -> None:
        entry.write(self._path(entry))

    def rekey(self, step: str, key: Callable[[RunRecord], str | None]) -> None:
        """Give each of a step's records the digest that `key` returns for it, if any."""
        for path in list(self._home.glob(f"{step}-*.json")):
            earlier = ResumeRecord.read(path)
            if (new := key(earlier.record)) and new != earlier.record.digest:
                record = earlier.record.model_copy(update={"digest": new})
                self.keep(earlier.model_copy(update={"record": record}))
                path.unlink()

    def forget(self, step: str = "*", spare: int = 0) -> None:
        """Delete checkpoints and close runs, but for running trainings and the `spare` newest."""
        entries = sorted(self._home.glob(f"{step}-*.json"), key=lambda path: -path.stat().st_mtime)
        for path in entries[spare:]:
            with suppress(Timeout), FileLock(path.with_suffix(".lock"), blocking=False):
                self._drop(path)
                path.with_suffix(".lock").unlink(missing_ok=True)

    def _drop(self, path: Path) -> None:
        """The record stays as long as the storage or MLflow is away."""
        entry = ResumeRecord.read(path)
        with suppress(OSError, TrackingError), explained(self._mlflow):
            entry.folder(self._project).delete()
            tracker = Tracker(self._project, self._mlflow, patient=False)
            (tracker.restore if entry.record.ended_ms else tracker.abandon)(entry.record)
            path.unlink()

    def _path(self, entry: ResumeRecord) -> Path:
        return self._home / f"{entry.record.tags['step']}-{entry.record.digest}.json"
