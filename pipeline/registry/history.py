"""Who moved `champion`, when and why. Each decision is a tag of the registered model."""

import getpass
import subprocess
from datetime import UTC, datetime
from typing import Literal

from mlflow import MlflowClient

from rgbx.base.errors import RgbxError
from rgbx.base.schema import Document

CHAMPION = "champion"
TAG = "rgbx.decision."


class Decision(Document):
    action: Literal["promoted", "refused", "rolled back"]
    version: str
    previous: str | None
    """The champion until then."""
    who: str
    when: str
    why: str
    without_validation: bool = False
    gates: list[str] = []

    def __str__(self) -> str:
        moves = {"promoted": "promoted version", "refused": "was refused version"}
        before = f" (the champion was {self.previous})" if self.previous else ""
        override = ", without validation" if self.without_validation else ""
        move = moves.get(self.action, "rolled back to version")
        return f"{self.when} {self.who} {move} {self.version}{before}{override}: {self.why}"


def decisions(client: MlflowClient, name: str) -> list[Decision]:
    tags = client.get_registered_model(name).tags
    return [Decision.from_json(tags[key], key) for key in sorted(tags) if key.startswith(TAG)]


def champion(client: MlflowClient, name: str) -> str | None:
    version = client.get_registered_model(name).aliases.get(CHAMPION)
    return None if version is None else str(version)


def decide(client: MlflowClient, name: str, **content: object) -> Decision:
    """Record first and move second, so that no move goes unrecorded."""
    now = datetime.now(UTC)
    decision = Decision.model_validate(
        {"who": _who(), "when": now.isoformat(timespec="seconds"), **content}
    )
    if champion(client, name) != decision.previous:
        raise RgbxError(f"Someone moved the champion of {name} meanwhile. Try again.")
    client.set_registered_model_tag(name, f"{TAG}{now:%Y%m%dT%H%M%S%f}", decision.as_json())
    if decision.action != "refused":
        client.set_registered_model_alias(name, CHAMPION, decision.version)
    return decision


def champion_before(history: list[Decision], current: str) -> str | None:
    """Each rollback undoes one promotion, so several lead further and further back."""
    line: list[str] = []
    for decision in history:
        if decision.action == "promoted":
            if decision.previous and line[-1:] != [decision.previous]:  # it was set by other means
                line.append(decision.previous)
            line.append(decision.version)
        elif decision.action == "rolled back":
            while line and line[-1] != decision.version:
                line.pop()
    return next((version for version in reversed(line) if version != current), None)


def _who() -> str:
    email = subprocess.run(["git", "config", "user.email"], capture_output=True, text=True).stdout
    return getpass.getuser() + (f" <{email.strip()}>" if email.strip() else "")
