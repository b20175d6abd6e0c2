"""Keeping the embedded store whole when its project is moved or copied.

MLflow records where each artefact lies as an absolute address, and has no call to change one.
"""

import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import sqlalchemy
from mlflow import MlflowClient
from mlflow.entities import ViewType

from pipeline.project.paths import ARTIFACTS_FOLDER, DATABASE_FILE, PARAMS_FILE, sqlite_file
from rgbx.base.atomic import replacing

ADDRESS_COLUMNS = {
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
    "model_versions": "storage_location",
    "experiments": "artifact_location",
}


def follow_project(client: MlflowClient) -> None:
    """Point a project's database at the artefacts beside it."""
    database = sqlite_file(client.tracking_uri)
    if not database or database.name != DATABASE_FILE:
        return
    here = database.resolve().with_name(ARTIFACTS_FOLDER)
    if not here.with_name(PARAMS_FILE).is_file():
        return
    recorded = {found.artifact_location for found in client.search_experiments(ViewType.ALL)}
    for before in recorded - {here.as_uri()}:
        if before.startswith("file:") and before.endswith(f"/{ARTIFACTS_FOLDER}"):
            _readdress(client.tracking_uri, before, here.as_uri())


def _readdress(database_uri: str, before: str, now: str) -> None:
    engine = sqlalchemy.create_engine(database_uri, poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        for name, column_name in ADDRESS_COLUMNS.items():
            column = sqlalchemy.column(column_name, sqlalchemy.String)
            table = sqlalchemy.table(name, column)
            within = (column == before) | column.startswith(f"{before}/", autoescape=True)
            for old in connection.scalars(sqlalchemy.select(column).where(within)).all():
                new = now + old.removeprefix(before)
                if old != before:
                    _fetch(_path(old), _path(new))
                connection.execute(table.update().where(column == old).values({column_name: new}))


def _fetch(old: Path, new: Path) -> None:
    """Before 0.5.0, a copy of a project wrote into the original."""
    if old.is_dir() and not new.exists():
        with replacing(new) as folder:
            shutil.copytree(old, folder, dirs_exist_ok=True)


def _path(uri: str) -> Path:
    return Path(url2pathname(urlparse(uri).path))
