"""Model versions in the MLflow registry."""

from importlib.metadata import version as installed_version
from pathlib import Path

import mlflow

import pipeline
import rgbx
from pipeline.tracking import Tracker

CHALLENGER = "challenger"
PREDICTION_NEEDS = (
    "mlflow",
    "numpy",
    "opencv-python-headless",
    "pillow",
    "pydantic",
    "safetensors",
    "timm",
    "torch",
)


def register(
    tracker: Tracker, run_id: str, name: str, model: Path, tags: dict[str, str]
) -> tuple[str, bool]:
    """Make a run's model the challenger. Return its version, and whether that is new."""
    client = tracker.client
    versions = client.search_model_versions(f"name = '{name}' and run_id = '{run_id}'")
    if versions:
        version = versions[0].version
    else:
        with mlflow.start_run(run_id):
            logged = mlflow.pyfunc.log_model(
                name=name,
                python_model=str(Path(pipeline.__file__).with_name("served_model.py")),
                artifacts={"model": str(model)},
                # The library travels with the model, which then loads where rgbx is not installed.
                code_paths=list(rgbx.__path__),
                pip_requirements=[
                    f"{need}=={installed_version(need).split('+')[0]}" for need in PREDICTION_NEEDS
                ],
            )
        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name)
        version = client.create_model_version(
            name, logged.model_uri, run_id, model_id=logged.model_id
        ).version
    for key, value in tags.items():
        client.set_model_version_tag(name, version, key, value)
    client.set_registered_model_alias(name, CHALLENGER, version)
    return version, not versions
