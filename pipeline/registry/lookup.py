"""Finding a registered model by the name that a user typed."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mlflow import MlflowClient

from pipeline.config.params import MlflowSettings, read_mlflow_settings
from pipeline.project.paths import Project
from pipeline.registry.versions import Version
from pipeline.tracking.tracker import connect, explained
from rgbx.base.errors import RgbxError, suggest


@contextmanager
def registry_with(name: str, settings: MlflowSettings) -> Iterator[MlflowClient]:
    """Reads only: a store that does not exist is not made."""
    uri = Project.here().tracking_uri(settings.tracking_uri)
    if uri.startswith("sqlite:///") and not Path(uri.removeprefix("sqlite:///")).is_file():
        raise RgbxError(f"No model {name!r} is registered: {uri} does not exist. Run `dvc repro`.")
    with explained(settings):
        connect(uri, patient=False)
        client = MlflowClient()
        names = [model.name for model in client.search_registered_models(max_results=1000)]
        if name not in names:
            cure = suggest(name, names) if names else "Run `dvc repro`."
            raise RgbxError(f"No model {name!r} is registered. {cure}")
        yield client


@contextmanager
def registered(uri: str, settings: MlflowSettings | None = None) -> Iterator[Version]:
    """Without `settings`, from the project's store, or outside one from MLFLOW_TRACKING_URI."""
    parts = re.fullmatch(r"models:/([^@/]+)(?:@([\w-]+)|/([1-9][0-9]*))", uri)
    if not parts:
        raise RgbxError(f"{uri} is neither models:/NAME@ALIAS nor models:/NAME/VERSION.")
    name, alias, number = parts.groups()
    with registry_with(name, settings or _store_for(uri)) as client:
        aliases = client.get_registered_model(name).aliases
        if alias and alias not in aliases:
            raise RgbxError(f"{name} has no alias {alias}. It has: {', '.join(aliases) or 'none'}.")
        yield Version(client, name, number or aliases[alias])


def _store_for(uri: str) -> MlflowSettings:
    if Project.here().params.is_file():
        return read_mlflow_settings(Project.here().params)
    if outside := os.environ.get("MLFLOW_TRACKING_URI"):
        return MlflowSettings.model_construct(tracking_uri=outside)
    raise RgbxError(f"To find {uri}, run this in its project, or set MLFLOW_TRACKING_URI.")
