"""Finding a registered model by the name that a user typed."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from mlflow import MlflowClient

from pipeline.config.params import EXPERIMENT_NAME, MlflowSettings, read_mlflow_settings
from pipeline.project.paths import Project, sqlite_file
from pipeline.registry.archive import Archive
from pipeline.registry.restoring import restore
from pipeline.registry.versions import Version, find_version
from pipeline.tracking.relocation import follow_project
from pipeline.tracking.tracker import Tracker, connect, explained
from rgbx.base.errors import RgbxError, suggest


@contextmanager
def registry_with(name: str, settings: MlflowSettings) -> Iterator[MlflowClient]:
    """With what the project's archive has of `name`. Without any, no store is made."""
    project = Project.here()
    uri, archive = project.tracking_uri(settings.tracking_uri), Archive(project, name)
    has_archive = (
        not settings.tracking_uri and EXPERIMENT_NAME.fullmatch(name) and archive.versions()
    )
    if (database := sqlite_file(uri)) and not database.is_file():
        if not has_archive:
            raise RgbxError(
                f"No model {name!r} is registered: {uri} does not exist. Run `dvc repro`."
            )
        Tracker(project, settings)
    with explained(settings):
        connect(uri, patient=False)
        client = MlflowClient()
        follow_project(client)
        if has_archive:
            restore(client, archive, settings)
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
        yield find_version(client, name, number or aliases[alias])


def _store_for(uri: str) -> MlflowSettings:
    if Project.here().params.is_file():
        return read_mlflow_settings(Project.here().params)
    if outside := os.environ.get("MLFLOW_TRACKING_URI"):
        return MlflowSettings.model_construct(tracking_uri=outside)
    raise RgbxError(f"To find {uri}, run this in its project, or set MLFLOW_TRACKING_URI.")
