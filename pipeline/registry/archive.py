"""registry/NAME in a project: its versions and decisions, in a form that git and DVC carry."""

import re
from contextlib import AbstractContextManager
from pathlib import Path

from pipeline.project.paths import DATABASE_FILE, Project
from pipeline.registry.history import Decision
from pipeline.tracking.record import RunRecord
from rgbx.base.locks import exclusive
from rgbx.base.schema import Document

SECONDS_TO_WAIT = 600


class VersionRecord(Document):
    deleted: bool = False
    registered_ms: int
    contents: str
    """The `contents_digest` of its files."""
    tags: dict[str, str]
    run: RunRecord


class Archive:
    def __init__(self, project: Project, name: str) -> None:
        self.project, self.name, self.folder = project, name, project.registry / name

    def versions(self) -> dict[int, VersionRecord]:
        """In rising order."""
        numbers = sorted(map(int, self._named(r"version-([0-9]+)\.json")))
        return {number: VersionRecord.read(self.record_file(number)) for number in numbers}

    def decisions(self) -> dict[str, Decision]:
        times = self._named(r"decision-([0-9]+T[0-9]+)\.json")
        return {time: Decision.read(self.decision_file(time)) for time in times}

    def files(self, number: int | str) -> Path:
        return self.folder / f"version-{number}"

    def record_file(self, number: int | str) -> Path:
        return self.folder / f"version-{number}.json"

    def decision_file(self, time: str) -> Path:
        return self.folder / f"decision-{time}.json"

    def locked(self) -> AbstractContextManager[None]:
        lock = self.project.home / f"{DATABASE_FILE}.registry.lock"
        return exclusive(lock, "Another process is writing to the registry.", SECONDS_TO_WAIT)

    def _named(self, pattern: str) -> list[str]:
        found = (re.fullmatch(pattern, path.name) for path in self.folder.glob("*.json"))
        return [match[1] for match in found if match]
