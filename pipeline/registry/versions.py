"""Model versions in the MLflow registry."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import PyFuncModel

import rgbx
from pipeline.tracking.tracker import Tracker
from rgbx.base.errors import RgbxError
from rgbx.base.plugins import MODEL_GROUP, plugins
from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.experiments.results import read_json
from rgbx.models.folder import read_config

CHALLENGER = "challenger"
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


class Version:
    """A registered version; without a `number`, the challenger."""

    def __init__(self, client: MlflowClient, name: str, number: int | str | None) -> None:
        self.client, self.name = client, name
        known = {str(v.version): v for v in client.search_model_versions(f"name = '{name}'")}
        self.number = str(number or client.get_registered_model(name).aliases.get(CHALLENGER))
        if self.number not in known:
            listed = ", ".join(sorted(known, key=int)) or "none"
            wanted = f"version {number}" if number else CHALLENGER
            raise RgbxError(f"{name} has no {wanted}. Its versions: {listed}.")
        self.tags: dict[str, str] = known[self.number].tags
        self.run_id = str(known[self.number].run_id)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return self.artifact("metrics.json")

    @cached_property
    def manifest(self) -> Manifest:
        with self._downloaded(MANIFEST_FILE) as path:
            return Manifest.read(path)

    def artifact(self, name: str) -> Any:
        with self._downloaded(name) as path:
            return read_json(path)

    def load(self) -> PyFuncModel:
        """As its users load it."""
        try:
            return mlflow.pyfunc.load_model(self._uri, suppress_warnings=True)
        except Exception as error:  # the stored code runs here, and may be damaged in any way
            raise self._unloadable(error) from None

    @contextmanager
    def model_folder(self) -> Iterator[Path]:
        """A temporary copy of the weights and their description. None of the stored code runs."""
        with tempfile.TemporaryDirectory() as folder:
            try:
                mlflow.artifacts.download_artifacts(self._uri, dst_path=folder)
            except (MlflowException, OSError) as error:
                raise self._unloadable(error) from None
            yield Path(folder, "artifacts", "model")

    @property
    def _uri(self) -> str:
        return f"models:/{self.name}/{self.number}"

    def _unloadable(self, error: Exception) -> RgbxError:
        reason = " ".join(str(error).split())
        return RgbxError(f"Version {self.number} of {self.name} does not load: {reason}")

    @contextmanager
    def _downloaded(self, name: str) -> Iterator[Path]:
        if name not in [file.path for file in self.client.list_artifacts(self.run_id)]:
            raise RgbxError(
                f"The run of version {self.number} of {self.name} has no {name}. "
                "`rgbx register` stores it for the version that is in results/."
            )
        with tempfile.TemporaryDirectory() as folder:
            yield Path(self.client.download_artifacts(self.run_id, name, folder))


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
                python_model=str(Path(__file__).with_name("served_model.py")),
                artifacts={"model": str(model)},
                # The library travels with the model, which then loads where rgbx is not installed.
                code_paths=list(rgbx.__path__),
                pip_requirements=_requirements(model),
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


def _requirements(model: Path) -> list[str]:
    """A model from another package needs that package too."""
    plugin = plugins(MODEL_GROUP).get(read_config(model).architecture.name)
    needs = [*PREDICTION_NEEDS, *([plugin.dist.name] if plugin and plugin.dist else [])]
    return [f"{need}=={installed_version(need).split('+')[0]}" for need in needs]
