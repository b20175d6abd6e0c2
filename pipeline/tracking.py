"""Runs in MLflow: settings, curves and scores."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import mlflow
from filelock import FileLock
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from sqlalchemy.exc import SQLAlchemyError

from pipeline.project import Project
from pipeline.record import RunRecord
from rgbx.errors import RgbxError

if TYPE_CHECKING:
    from pipeline.params import MlflowSettings

KEY_TAG = "rgbx.run"
LONGEST_PARAMETER = 6000


class Tracker:
    def __init__(self, project: Project, settings: "MlflowSettings") -> None:
        uri = project.tracking_uri(settings.tracking_uri)
        mlflow.set_tracking_uri(uri)
        mlflow.set_registry_uri(uri)
        served = uri.startswith("http")
        artifacts = None if served else (project.home / "mlartifacts").as_uri()
        try:
            # Two processes that create one database at once corrupt it.
            with FileLock(project.home / "mlflow.db.lock"):
                self.client = mlflow.MlflowClient()
                found = self.client.get_experiment_by_name(settings.experiment)
                if found and found.lifecycle_stage == "deleted":
                    self.client.restore_experiment(found.experiment_id)
                self.experiment_id = (
                    found.experiment_id
                    if found
                    else self.client.create_experiment(settings.experiment, artifacts)
                )
        except (MlflowException, SQLAlchemyError) as error:
            cure = (
                "Check mlflow.tracking_uri."
                if settings.tracking_uri
                else "If mlflow.db is damaged, move it away and run `rgbx register`."
            )
            raise RgbxError(
                f"MLflow cannot be opened ({str(error).splitlines()[0]}). {cure}"
            ) from None

    @contextmanager
    def running(self, record: RunRecord) -> Iterator[str]:
        """Yield the id of a new run, which is closed however the block ends."""
        run_id, status = self._open(record), "FAILED"
        try:
            yield run_id
            status = "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            self.client.set_terminated(run_id, status)

    def restore(self, record: RunRecord) -> str:
        """The id of a finished training's run, made anew or completed if need be."""
        run_id = self._open(record)
        logged = {point.step for point in self.client.get_metric_history(run_id, "loss")}
        self.log_curves(run_id, [point for point in record.history if point["epoch"] not in logged])
        self.client.set_terminated(run_id, "FINISHED", record.ended_ms)
        return run_id

    def log_curves(self, run_id: str, points: Sequence[Mapping[str, float]]) -> None:
        metrics = [
            Metric(name, value, now_ms(), int(point["epoch"]))
            for point in points
            for name, value in point.items()
            if name != "epoch"
        ]
        self.client.log_batch(run_id, metrics)

    def log_scores(self, run_id: str, metrics: dict[str, Any], classes: dict[str, Any]) -> None:
        scores = {
            name: float(value) for name, value in _flat(metrics, "/") if type(value) in (int, float)
        }
        for split, table in classes.items():
            for measure in ("iou", "accuracy"):
                for name, value in zip(
                    _metric_names(table["classes"]), table[measure], strict=True
                ):
                    if value is not None:
                        scores[f"{split}/{measure}/{name}"] = value
        logged = self.client.get_run(run_id).data.metrics
        fresh = [
            Metric(key, value, now_ms(), 0)
            for key, value in scores.items()
            if logged.get(key) != value
        ]
        self.client.log_batch(run_id, fresh)
        self.client.log_dict(run_id, classes, "classes.json")

    def _open(self, record: RunRecord) -> str:
        found = self.client.search_runs([self.experiment_id], f"tags.`{KEY_TAG}` = '{record.key}'")
        if found:
            return found[0].info.run_id
        tags = record.tags | {KEY_TAG: record.key}
        if commit := record.tags.get("git_commit"):
            tags["mlflow.source.git.commit"] = commit
        run_id = self.client.create_run(
            self.experiment_id, record.started_ms, tags, record.name
        ).info.run_id
        parameters = [
            Param(key, str(value)[:LONGEST_PARAMETER]) for key, value in _flat(record.settings, ".")
        ]
        self.client.log_batch(run_id, params=parameters)
        return run_id


def now_ms() -> int:
    return int(time.time() * 1000)


def _flat(settings: dict[str, Any], joint: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flat(value, joint, prefix + key + joint)
        else:
            yield prefix + key, value


def _metric_names(classes: list[str]) -> list[str]:
    """Class names in the characters that MLflow takes, kept distinct."""
    names = [re.sub(r"[^\w -]", "_", name)[:200] for name in classes]
    return (
        names if len(set(names)) == len(names) else [f"{i}_{name}" for i, name in enumerate(names)]
    )
