"""From a project's embedded database into its archive."""

from collections.abc import Iterator
from contextlib import contextmanager

from mlflow import MlflowClient

from pipeline.config.params import EXPERIMENT_NAME, MlflowSettings
from pipeline.project.paths import DATABASE_FILE, Project
from pipeline.project.version_control import add_to_git, git, run_dvc
from pipeline.registry.archive import Archive, VersionRecord
from pipeline.registry.history import decisions_by_time, note_outside_move
from pipeline.registry.restoring import restore
from pipeline.registry.version_files import contents_digest
from pipeline.registry.versions import Version, versions_of
from pipeline.tracking.tracker import Tracker, explained, record_of_run
from rgbx.base.atomic import replacing, write_whole
from rgbx.base.errors import RgbxError

FOLDERS_IGNORED = "version-*/\n.*.partial\n"
"""DVC carries each version's folder, and git the files beside it."""


@contextmanager
def archived(
    client: MlflowClient, project: Project, name: str, settings: MlflowSettings
) -> Iterator[None]:
    """For a block that changes a registered model. Only the embedded store is archived."""
    if settings.tracking_uri:
        yield
        return
    archive = Archive(project, name)
    restore(client, archive, settings)
    with archive.locked():
        _update(client, archive)
        yield
        _update(client, archive)


def reconcile(project: Project, settings: MlflowSettings) -> None:
    """Give the archive and the embedded database all that the other has, of every model."""
    names = {folder.name for folder in project.registry.glob("*/")}
    if settings.tracking_uri or not (names or (project.home / DATABASE_FILE).exists()):
        return
    with explained(settings):
        client = Tracker(project, settings).client
        names |= {model.name for model in client.search_registered_models(max_results=1000)}
        for name in sorted(filter(EXPERIMENT_NAME.fullmatch, names)):
            with archived(client, project, name, settings):
                pass


def _update(client: MlflowClient, archive: Archive) -> None:
    present, records = versions_of(client, archive.name), archive.versions()
    if not present and not records:
        return
    archive.folder.mkdir(parents=True, exist_ok=True)
    write_whole(archive.project.registry / ".gitignore", FOLDERS_IGNORED)
    for number, record in records.items():
        if str(number) not in present and not record.deleted:
            record.model_copy(update={"deleted": True}).write(archive.record_file(number))
    for version in present.values():
        if int(version.number) not in records and version.run_key:
            _add_version(archive, version)
    note_outside_move(client, archive.name)
    for time, decision in decisions_by_time(client, archive.name).items():
        if not archive.decision_file(time).exists():
            decision.write(archive.decision_file(time))
    add_to_git(archive.project.registry)


def _add_version(archive: Archive, version: Version) -> None:
    files, record_file = archive.files(version.number), archive.record_file(version.number)
    try:
        with replacing(files) as folder:
            version.download(folder)
    except RgbxError:
        print(
            f"Version {version.number} of {version.name} has lost its files, and keeps its number."
        )
        contents = version.contents
    else:
        contents = contents_digest(files)
        if not git(archive.folder, "check-ignore", record_file.name):  # or DVC would refuse
            run_dvc(archive.folder, "add", "--quiet", files.name)
    VersionRecord(
        registered_ms=version.registered_ms,
        contents=contents,
        tags=dict(sorted(version.tags.items())),
        run=record_of_run(version.client, version.run_id),
    ).write(record_file)
