"""Who moved `champion`, when and why. Each decision is a tag of the registered model."""

import getpass
from collections.abc import Container, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from mlflow import MlflowClient

from pipeline.project.version_control import git
from pipeline.registry.versions import versions_of
from rgbx.base.errors import RgbxError
from rgbx.base.schema import Document

CHAMPION = "champion"
TAG = "rgbx.decision."
MOVES = {
    "promoted": "promoted version",
    "refused": "was refused version",
    "rolled back": "rolled back to version",
    "found": "found the champion at version",
}


class Decision(Document):
    action: Literal["promoted", "refused", "rolled back", "found"]
    version: str | None
    """None if the alias was found to be gone."""
    previous: str | None
    """The champion until then."""
    who: str
    when: str
    why: str
    without_validation: bool = False
    gates: list[str] = []

    def __str__(self) -> str:
        move = f"{MOVES[self.action]} {self.version}" if self.version else "found no champion"
        before = f" (the champion was {self.previous})" if self.previous else ""
        override = ", without validation" if self.without_validation else ""
        return f"{self.when} {self.who} {move}{before}{override}: {self.why}"


def decisions_by_time(client: MlflowClient, name: str) -> dict[str, Decision]:
    """The oldest first."""
    models = client.search_registered_models(f"name = '{name}'")
    tags = sorted(tag for model in models for tag in model.tags.items() if tag[0].startswith(TAG))
    return {key.removeprefix(TAG): Decision.from_json(text, key) for key, text in tags}


def decisions(client: MlflowClient, name: str) -> list[Decision]:
    return list(decisions_by_time(client, name).values())


def champion(client: MlflowClient, name: str) -> str | None:
    version = client.get_registered_model(name).aliases.get(CHAMPION)
    return None if version is None else str(version)


def decide(client: MlflowClient, name: str, previous: str | None, **content: object) -> Decision:
    """Record first and move second, so that no move goes unrecorded."""
    if champion(client, name) != previous:
        raise RgbxError(f"Someone moved the champion of {name} meanwhile. Try again.")
    decision = _record(client, name, previous=previous, **content)
    if decision.version and decision.action != "refused":
        client.set_registered_model_alias(name, CHAMPION, decision.version)
    return decision


def note_outside_move(client: MlflowClient, name: str) -> None:
    """So that the decisions alone always tell the champion."""
    decided, actual = _decided_champion(decisions(client, name)), champion(client, name)
    if actual != decided:
        why = "the alias was changed outside rgbx"
        _record(client, name, action="found", version=actual, previous=decided, why=why)


def take_over(client: MlflowClient, name: str, made_elsewhere: dict[str, Decision]) -> None:
    """The latest move holds. The tags come last, so that an interruption is made good."""
    known = decisions_by_time(client, name) | made_elsewhere
    decided = _decided_champion(known[time] for time in sorted(known))
    if decided in versions_of(client, name):
        client.set_registered_model_alias(name, CHAMPION, decided)
    elif champion(client, name):
        client.delete_registered_model_alias(name, CHAMPION)
    for time, decision in made_elsewhere.items():
        client.set_registered_model_tag(name, TAG + time, decision.as_json())


def champion_before(
    history: list[Decision], current: str | None, existing: Container[str]
) -> str | None:
    """Each rollback undoes one promotion, so several lead further and further back."""
    line: list[str] = []
    for decision in history:
        if decision.action == "rolled back":
            while line and line[-1] != decision.version:
                line.pop()
        elif decision.version and decision.action != "refused":
            if decision.previous and line[-1:] != [decision.previous]:  # it was set by other means
                line.append(decision.previous)
            line.append(decision.version)
    return next((one for one in reversed(line) if one != current and one in existing), None)


def _decided_champion(history: Iterable[Decision]) -> str | None:
    return [None, *(decision.version for decision in history if decision.action != "refused")][-1]


def _record(client: MlflowClient, name: str, **content: object) -> Decision:
    now, email = datetime.now(UTC), git(Path.cwd(), "config", "user.email")
    who = getpass.getuser() + (f" <{email}>" if email else "")
    decision = Decision.model_validate(
        {"who": who, "when": now.isoformat(timespec="seconds"), **content}
    )
    client.set_registered_model_tag(name, f"{TAG}{now:%Y%m%dT%H%M%S%f}", decision.as_json())
    return decision
