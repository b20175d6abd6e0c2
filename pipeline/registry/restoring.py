"""From a project's archive into its embedded database: after a clone, a pull or a loss."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from mlflow import MlflowClient

from pipeline.config.params import MlflowSettings
from pipeline.registry.archive import Archive, VersionRecord
from pipeline.registry.history import decisions_by_time, take_over
from pipeline.registry.storing import last_number, new_model, new_version, pass_over_number, store
from pipeline.registry.version_files import contents_digest
from pipeline.registry.versions import (
    CHALLENGER,
    CONTENTS_TAG,
    REGISTERED_TAG,
    Version,
    versions_of,
)
from pipeline.tracking.tracker import Tracker
from rgbx.base.errors import RgbxError


def restore(client: MlflowClient, archive: Archive, settings: MlflowSettings) -> None:
    """Nothing is written, not even a lock, if the database lacks nothing."""
    if any(_missing(client, archive, settings)):
        with archive.locked():
            for supply in _missing(client, archive, settings):
                supply()


def _missing(
    client: MlflowClient, archive: Archive, settings: MlflowSettings
) -> Iterator[Callable[[], None]]:
    name, records = archive.name, archive.versions()
    present, last = versions_of(client, name), last_number(client, name)
    for number, record in records.items():
        version = present.get(str(number))
        if version and version.run_key != record.run.key:
            raise _conflict(archive, number)
    for number in range(last + 1, max(records, default=0) + 1):
        if number in records and not records[number].deleted:
            yield partial(_add_version, archive, settings, number, records[number])
        else:
            yield partial(pass_over_number, client, name)
    # A version holds its number before its files are pulled, and is filled when they come.
    for version in versions_of(client, name).values():
        files, recorded = archive.files(version.number), records.get(int(version.number))
        if recorded and not version.has_files and contents_digest(files) == recorded.contents:
            yield partial(_fill, version, files)
    archived = archive.decisions() if records else {}
    if new := archived.keys() - decisions_by_time(client, name):
        yield partial(take_over, client, name, {time: archived[time] for time in new})


def _add_version(
    archive: Archive, settings: MlflowSettings, number: int, record: VersionRecord
) -> None:
    tracker, name = Tracker(archive.project, settings), archive.name
    client, run_id = tracker.client, tracker.restore(record.run)
    client.set_tag(run_id, CONTENTS_TAG, record.contents)
    tags = record.tags | {REGISTERED_TAG: str(record.registered_ms)}
    given = new_version(client, name, run_id, new_model(client, name, run_id), tags)
    if given != str(number):
        client.delete_model_version(name, given)
        raise _conflict(archive, number)
    client.set_registered_model_alias(name, CHALLENGER, given)


def _fill(version: Version, files: Path) -> None:
    store(version.client, version.name, version.run_id, version.model_id, files)


def _conflict(archive: Archive, number: int) -> RgbxError:
    return RgbxError(
        f"mlflow.db has given version {number} of {archive.name} to another model than "
        f"{archive.record_file(number)} has, as when two clones register at once. Move mlflow.db "
        "away and run `rgbx register`: the model in results/ then gets the next number."
    )
