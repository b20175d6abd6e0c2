"""The folder of an experiment's results."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Results:
    folder: Path

    @property
    def scenes(self) -> Path:
        return self.folder / "scenes"

    @property
    def shards(self) -> Path:
        return self.folder / "shards"

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def run(self) -> Path:
        return self.folder / "run.json"

    @property
    def mean_weights(self) -> Path:
        return self.folder / "mean_weights.json"

    @property
    def metrics(self) -> Path:
        return self.folder / "metrics.json"

    @property
    def classes(self) -> Path:
        return self.folder / "classes.json"

    @property
    def frames(self) -> Path:
        return self.folder / "frames.json"

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    @property
    def export(self) -> Path:
        return self.folder / "export"

    @property
    def pretrain(self) -> "Results":
        return Results(self.folder / "pretrain")

    def plot(self, name: str) -> Path:
        return self.folder / "plots" / f"{name}.json"


def write_json(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
