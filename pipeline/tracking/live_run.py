"""An MLflow run that follows a training from a thread, so that no outage holds the training up."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.config.params import MlflowSettings
from pipeline.project.paths import Project
from pipeline.tracking.record import RunRecord
from pipeline.tracking.tracker import Tracker, TrackingError, explained, log_scores

SECONDS_BETWEEN_TRIES = 3
SECONDS_TO_CLOSE = 20


class LiveRun:
    def __init__(
        self,
        project: Project,
        settings: MlflowSettings,
        record: RunRecord,
        parent: RunRecord | None = None,
    ) -> None:
        self._project, self._settings = project, settings
        self._record, self._parent = record, parent
        self._points = {point["epoch"]: point for point in record.history}
        self._scores: dict[str, float] = {}
        self._status, self._closed, self._away = "RUNNING", False, False
        self._opened: tuple[Tracker, str] | None = None
        self._logged: set[float] = set()
        self._news = threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        if not settings.served:  # a database does not come back by itself, so its faults stop us
            self._sync()
        self._news.set()
        self._thread.start()

    def add(self, point: dict[str, float]) -> None:
        """A point that MLflow already has, as after a restart, is not logged again."""
        self._points.setdefault(point["epoch"], point)
        self._news.set()

    def close(self, status: str, scores: dict[str, float] | None = None) -> bool:
        """Return whether MLflow has heard it all."""
        self._scores, self._status = scores or {}, status
        self._news.set()
        self._thread.join(SECONDS_TO_CLOSE)
        return self._closed

    @contextmanager
    def closing(self) -> Iterator["LiveRun"]:
        status = "KILLED"
        try:
            yield self
            status = "FINISHED"
        except Exception:
            status = "FAILED"
            raise
        finally:
            self.close(status)

    def _follow(self) -> None:
        last_try = False
        while not last_try:
            self._news.wait(SECONDS_BETWEEN_TRIES if self._away else None)
            self._news.clear()
            last_try = self._status != "RUNNING"
            try:
                self._sync(last_try)
                self._away = False
            except (TrackingError, OSError) as error:
                if not self._away:
                    print(f"\n{error} Work goes on, and is logged later.", file=sys.stderr)
                # Asked anew, since a request that failed may yet have been carried out.
                self._away, self._opened = True, None

    def _sync(self, closing: bool = False) -> None:
        with explained(self._settings):
            if not self._opened:
                tracker = Tracker(self._project, self._settings, patient=False)
                run_id = tracker.open(self._record, self._parent)
                self._logged = tracker.logged_epochs(run_id)
                tracker.client.update_run(run_id, "RUNNING")
                self._opened = tracker, run_id
            tracker, run_id = self._opened
            fresh = [
                point for epoch, point in list(self._points.items()) if epoch not in self._logged
            ]
            tracker.log_curves(run_id, fresh)
            self._logged |= {point["epoch"] for point in fresh}
            if closing:
                log_scores(tracker.client, run_id, self._scores)
                tracker.client.set_terminated(run_id, self._status, self._record.ended_ms)
                self._closed = True
