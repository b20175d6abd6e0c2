"""Runs in MLflow: settings, curves and scores."""

import os
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mlflow
from filelock import FileLock
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from pipeline.config.params import MlflowSettings
from pipeline.project.paths import ARTIFACTS_FOLDER, DATABASE_FILE, Project
from pipeline.tracking.record import RunRecord, now_ms
from pipeline.tracking.relocation import follow_project
from rgbx.base.errors import RgbxError, first_line

KEY_TAG = "rgbx.run"
LONGEST_PARAMETER = 6000
_OPENING = threading.Lock()


class TrackingError(RgbxError):
    pass


@contextmanager
def explained(settings: MlflowSettings) -> Iterator[None]:
    try:
        yield
    except (MlflowException, SQLAlchemyError) as error:
        if settings.served and "API request to" in str(error):
            raise TrackingError(
                f"The MLflow server at {_shown(settings)} does not answer."
            ) from None
        cure = "Check mlflow.tracking_uri."
        if not settings.tracking_uri:
            cure = "If mlflow.db is damaged, move it away and run `rgbx register`."
        raise TrackingError(f"MLflow failed ({first_line(error)}). {cure}") from None


def connect(uri: str, patient: bool) -> None:
    """If `patient`, calls wait about four minutes for a server that is away."""
    # MLflow has no other switches for these.
    os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "7" if patient else "0"
    os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"] = "120" if patient else "20"
    mlflow.set_tracking_uri(uri)
    mlflow.set_registry_uri(uri)


class Tracker:
    def __init__(self, project: Project, settings: MlflowSettings, patient: bool = True) -> None:
        connect(project.tracking_uri(settings.tracking_uri), patient)
        artifacts = None if settings.served else (project.home / ARTIFACTS_FOLDER).as_uri()
        # Two processes that create one database at once corrupt it.
        with explained(settings), FileLock(project.home / f"{DATABASE_FILE}.lock"):
            if not settings.tracking_uri:
                _create_database(project.home / DATABASE_FILE)
            self.client = mlflow.MlflowClient()
            follow_project(self.client)
            found = self.client.get_experiment_by_name(settings.experiment)
            if found and found.lifecycle_stage == "deleted":
                self.client.restore_experiment(found.experiment_id)
            self.experiment_id = (
                found.experiment_id
                if found
                else self.client.create_experiment(settings.experiment, artifacts)
            )

    def open(self, record: RunRecord, parent: RunRecord | None = None) -> str:
        """The id of the record's run, which is made if it does not exist."""
        tags = record.tags | {KEY_TAG: record.key}
        if commit := record.tags.get("git_commit"):
            tags["mlflow.source.git.commit"] = commit
        if parent:
            tags["mlflow.parentRunId"] = self.open(parent)
        with _OPENING:
            found = self._find(record)
            run = (
                found[0]
                if found
                else self.client.create_run(
                    self.experiment_id, record.started_ms, tags, record.name
                )
            )
            if not run.data.params:
                parameters = [
                    Param(k, str(v)[:LONGEST_PARAMETER]) for k, v in flat(record.settings, ".")
                ]
                self.client.log_batch(run.info.run_id, params=parameters)
        return run.info.run_id

    def restore(self, record: RunRecord) -> str:
        """The id of a finished training's run, made anew or completed if need be."""
        run_id = self.open(record)
        self.client.log_batch(run_id, tags=[RunTag(*tag) for tag in record.tags.items()])
        logged = self.logged_epochs(run_id)
        self.log_curves(run_id, [point for point in record.history if point["epoch"] not in logged])
        self.client.set_terminated(run_id, "FINISHED", record.ended_ms)
        return run_id

    def abandon(self, record: RunRecord) -> None:
        """Close the record's run if it is still marked as running."""
        for run in self._find(record):
            if run.info.status == "RUNNING":
                self.client.set_terminated(run.info.run_id, "KILLED")

    def _find(self, record: RunRecord) -> list[Run]:
        return self.client.search_runs([self.experiment_id], f"tags.`{KEY_TAG}` = '{record.key}'")

    def logged_epochs(self, run_id: str) -> set[float]:
        return {point.step for point in self.client.get_metric_history(run_id, "loss")}

    def log_curves(self, run_id: str, points: Sequence[Mapping[str, float]]) -> None:
        metrics = [
            Metric(name, value, now_ms(), int(point["epoch"]))
            for point in points
            for name, value in point.items()
            if name != "epoch"
        ]
        self.client.log_batch(run_id, metrics)


def record_of_run(client: mlflow.MlflowClient, run_id: str) -> RunRecord:
    """What `Tracker.restore` makes this run from again."""
    run = client.get_run(run_id)
    points: dict[int, dict[str, float]] = {}
    for name in sorted(name for name in run.data.metrics if "/" not in name):  # scores have one
        for metric in client.get_metric_history(run_id, name):
            points.setdefault(metric.step, {"epoch": metric.step})[name] = metric.value
    tags = sorted(run.data.tags.items())
    return RunRecord(
        key=run.data.tags[KEY_TAG],
        name=run.info.run_name,
        started_ms=run.info.start_time,
        ended_ms=run.info.end_time,
        settings=dict(sorted(run.data.params.items())),
        tags={name: value for name, value in tags if not name.startswith(("mlflow.", "rgbx."))},
        history=[points[epoch] for epoch in sorted(points)],
    )


def log_scores(client: mlflow.MlflowClient, run_id: str, scores: dict[str, float]) -> None:
    logged = client.get_run(run_id).data.metrics
    fresh = [Metric(k, value, now_ms(), 0) for k, value in scores.items() if logged.get(k) != value]
    client.log_batch(run_id, fresh)


def as_scores(metrics: dict[str, Any], classes: dict[str, Any]) -> dict[str, float]:
    """metrics.json and classes.json under MLflow's names."""
    scores = {name: float(v) for name, v in flat(metrics, "/") if type(v) in (int, float)}
    for split, table in classes.items():
        for measure in ("iou", "accuracy"):
            for name, value in zip(_metric_names(table["classes"]), table[measure], strict=True):
                if value is not None:
                    scores[f"{split}/{measure}/{name}"] = value
    return scores


def _create_database(path: Path) -> None:
    """Under another name, since a kill would leave half of the tables."""
    if not path.exists():
        for leftover in path.parent.glob(f"{path.name}.partial*"):
            leftover.unlink()
        partial = path.with_name(f"{path.name}.partial{now_ms()}")
        mlflow.MlflowClient(f"sqlite:///{partial}").search_experiments()
        partial.replace(path)


def _shown(settings: MlflowSettings) -> str:
    return re.sub("//.*@", "//", str(settings.tracking_uri))


def flat(settings: dict[str, Any], joint: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from flat(value, joint, prefix + key + joint)
        else:
            yield prefix + key, value


def _metric_names(classes: list[str]) -> list[str]:
    """Class names in the characters that MLflow takes, kept distinct."""
    names = [re.sub(r"[^\w -]", "_", name)[:200] for name in classes]
    return (
        names if len(set(names)) == len(names) else [f"{i}_{name}" for i, name in enumerate(names)]
    )
