"""Reading model versions in the MLflow registry."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import mlflow
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException
from mlflow.pyfunc import PyFuncModel

from pipeline.registry.version_files import METRICS_FILE, contents_digest
from pipeline.tracking.tracker import KEY_TAG
from rgbx.base.errors import RgbxError
from rgbx.data.manifest import MANIFEST_FILE, Manifest
from rgbx.experiments.results import read_json

CHALLENGER = "challenger"
CONTENTS_TAG = "rgbx.contents"
"""Of a run: the `contents_digest` of its files."""
REGISTERED_TAG = "rgbx.registered_ms"
"""Of a version that was first registered in another database."""


class Version:
    def __init__(self, client: MlflowClient, entry: ModelVersion) -> None:
        self.client, self.name, self.number = client, entry.name, str(entry.version)
        self.run_id, self.model_id = entry.run_id or "", str(entry.source).removeprefix("models:/")
        self.tags: dict[str, str] = dict(entry.tags)
        self.registered_ms = int(self.tags.pop(REGISTERED_TAG, entry.creation_timestamp))
        self.uri = f"models:/{self.name}/{self.number}"

    @cached_property
    def run_key(self) -> str | None:
        """None for a version that rgbx did not register."""
        return self.client.get_run(self.run_id).data.tags.get(KEY_TAG) if self.run_id else None

    @property
    def has_files(self) -> bool:
        return self._has(METRICS_FILE)

    @cached_property
    def contents(self) -> str:
        """Worked out for a version from before 0.5.0, and empty if that has lost its files."""
        if stated := self.client.get_run(self.run_id).data.tags.get(CONTENTS_TAG):
            return stated
        with suppress(RgbxError), tempfile.TemporaryDirectory() as folder:
            self.download(Path(folder))
            return contents_digest(Path(folder))
        return ""

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return self.artifact(METRICS_FILE)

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
            return mlflow.pyfunc.load_model(self.uri, suppress_warnings=True)
        except Exception as error:  # the stored code runs here, and may be damaged in any way
            raise self._unloadable(error) from None

    @contextmanager
    def model_folder(self) -> Iterator[Path]:
        """A temporary copy of the weights and their description. None of the stored code runs."""
        with tempfile.TemporaryDirectory() as folder:
            try:
                mlflow.artifacts.download_artifacts(self.uri, dst_path=folder)
            except (MlflowException, OSError) as error:
                raise self._unloadable(error) from None
            if not (model := Path(folder, "artifacts", "model")).is_dir():
                raise self._absent()
            yield model

    def download(self, folder: Path) -> None:
        """All its files, as `version_files` lays them out."""
        self._require(METRICS_FILE)
        with self.model_folder() as model:
            shutil.copytree(model, folder / "model")
        self.client.download_artifacts(self.run_id, "", str(folder))

    def _unloadable(self, error: Exception) -> RgbxError:
        self._require(METRICS_FILE)
        reason = " ".join(str(error).split())
        return RgbxError(f"Version {self.number} of {self.name} does not load: {reason}")

    def _has(self, name: str) -> bool:
        return name in [file.path for file in self.client.list_artifacts(self.run_id)]

    def _require(self, name: str) -> None:
        if not self._has(name):
            raise self._absent()

    def _absent(self) -> RgbxError:
        return RgbxError(
            f"The files of version {self.number} of {self.name} are absent or damaged. "
            "Run `dvc pull`, after `dvc push` where it was registered."
        )

    @contextmanager
    def _downloaded(self, name: str) -> Iterator[Path]:
        self._require(name)
        with tempfile.TemporaryDirectory() as folder:
            yield Path(self.client.download_artifacts(self.run_id, name, folder))


def versions_of(client: MlflowClient, name: str) -> dict[str, Version]:
    """By number, in rising order."""
    entries = sorted(client.search_model_versions(f"name = '{name}'"), key=lambda e: int(e.version))
    return {str(entry.version): Version(client, entry) for entry in entries}


def find_version(client: MlflowClient, name: str, number: int | str | None) -> Version:
    """Without a `number`, the challenger."""
    known = versions_of(client, name)
    found = known.get(str(number or client.get_registered_model(name).aliases.get(CHALLENGER)))
    if not found:
        wanted = f"version {number}" if number else CHALLENGER
        raise RgbxError(f"{name} has no {wanted}. Its versions: {', '.join(known) or 'none'}.")
    return found
