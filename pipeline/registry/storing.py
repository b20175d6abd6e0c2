"""Putting a version's files into MLflow. They are written once, and never replaced."""

import hashlib
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient

import rgbx
from pipeline.registry.version_files import (
    METRICS_FILE,
    RUN_FILES,
    contents_digest,
    export_figures,
    figure_tags,
)
from pipeline.registry.versions import CHALLENGER, CONTENTS_TAG, Version, versions_of
from pipeline.tracking.record import RunRecord
from pipeline.tracking.tracker import Tracker, as_scores, log_scores
from rgbx.base.plugins import MODEL_GROUP, plugins
from rgbx.experiments.results import read_json
from rgbx.models.folder import read_config

LAST_VERSION_TAG = "rgbx.last_version"
"""Of a registered model. MLflow tells no one the numbers of deleted versions."""
PREDICTION_NEEDS = (
    "mlflow",
    "numpy",
    "onnx",
    "openvino",
    "openvino-telemetry",
    "opencv-python-headless",
    "pillow",
    "pydantic",
    "safetensors",
    "timm",
    "torch",
)


def register(tracker: Tracker, name: str, record: RunRecord, files: Path) -> tuple[str, bool]:
    """Make these files the challenger. Return their version, and whether that is new."""
    client, run_id = tracker.client, run_for(tracker, name, record, files)
    earlier = _version_of_run(client, name, run_id)
    if not earlier:
        model_id = new_model(client, name, run_id)
        store(client, name, run_id, model_id, files)
        number = new_version(client, name, run_id, model_id, record.tags | figure_tags(files))
    else:
        number = earlier.number
        if not earlier.has_files:
            store(client, name, run_id, earlier.model_id, files)
    client.set_registered_model_alias(name, CHALLENGER, number)
    return number, not earlier


def run_for(tracker: Tracker, name: str, record: RunRecord, files: Path) -> str:
    """The training's run, or a twin of it if that holds other scores or exports."""
    client, run_id, contents = tracker.client, tracker.restore(record), contents_digest(files)
    if version := _version_of_run(client, name, run_id):
        taken = version.contents != contents
    else:
        stated = client.get_run(run_id).data.tags.get(CONTENTS_TAG)
        taken = stated != contents and bool(client.list_artifacts(run_id))
    if taken:
        key = hashlib.sha256(f"{record.key} {contents}".encode()).hexdigest()[:32]
        run_id = tracker.restore(record.model_copy(update={"key": key}))
    client.set_tag(run_id, CONTENTS_TAG, contents)
    return run_id


def log_results(client: MlflowClient, run_id: str, files: Path) -> None:
    scores = as_scores(read_json(files / METRICS_FILE), read_json(files / "classes.json"))
    figures = {name.replace(".", "/"): value for name, value in export_figures(files).items()}
    log_scores(client, run_id, scores | figures)
    for name in RUN_FILES:
        if (files / name).is_file():
            client.log_artifact(run_id, str(files / name), name.rpartition("/")[0] or None)


def new_model(client: MlflowClient, name: str, run_id: str) -> str:
    """The id of an empty place, which `store` fills."""
    run = client.get_run(run_id)
    return client.create_logged_model(
        run.info.experiment_id, name, run_id, params=run.data.params
    ).model_id


def store(client: MlflowClient, name: str, run_id: str, model_id: str, files: Path) -> None:
    ended = client.get_run(run_id).info.end_time
    with mlflow.start_run(run_id):
        mlflow.pyfunc.log_model(
            name=name,
            model_id=model_id,
            python_model=str(Path(__file__).with_name("served_model.py")),
            artifacts={"model": str(files / "model")},
            # The library travels with the model, which then loads where rgbx is not installed.
            code_paths=list(rgbx.__path__),
            pip_requirements=_requirements(files / "model"),
        )
    client.set_terminated(run_id, "FINISHED", ended)
    log_results(client, run_id, files)


def new_version(
    client: MlflowClient, name: str, run_id: str, model_id: str, tags: dict[str, str]
) -> str:
    return _next_version(
        client, name, f"models:/{model_id}", run_id=run_id, model_id=model_id, tags=tags
    )


def pass_over_number(client: MlflowClient, name: str) -> None:
    client.delete_model_version(name, _next_version(client, name, "deleted"))


def last_number(client: MlflowClient, name: str) -> int:
    """The highest that has been given, or 0."""
    models = client.search_registered_models(f"name = '{name}'")
    noted = [model.tags.get(LAST_VERSION_TAG, 0) for model in models]
    return max(map(int, [0, *noted, *versions_of(client, name)]))


def _next_version(client: MlflowClient, name: str, source: str, **details: Any) -> str:
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name)
    number = str(client.create_model_version(name, source, **details).version)
    client.set_registered_model_tag(name, LAST_VERSION_TAG, number)
    return number


def _version_of_run(client: MlflowClient, name: str, run_id: str) -> Version | None:
    return next((one for one in versions_of(client, name).values() if one.run_id == run_id), None)


def _requirements(model: Path) -> list[str]:
    """A model from another package needs that package too."""
    plugin = plugins(MODEL_GROUP).get(read_config(model).architecture.name)
    needs = [*PREDICTION_NEEDS, *([plugin.dist.name] if plugin and plugin.dist else [])]
    return [f"{need}=={installed_version(need).split('+')[0]}" for need in needs]
