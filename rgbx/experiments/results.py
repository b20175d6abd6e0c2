"""The folder of an experiment's results."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

WORK_FOLDER = ".work"
"""Where `rgbx.train` keeps its results, in the model folder that it writes."""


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
    def manifest(self) -> Path:
        return self.shards / "manifest.json"

    @property
    def model(self) -> Path:
        return self.folder / "model"

    @property
    def run(self) -> Path:
        return self.folder / "run.json"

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

    def of_training(self, step: str) -> "Results":
        """What holds a training's `model` and `run`."""
        return self if step == "train" else Results(self.folder / step)

    def measurement(self, step: str) -> Path:
        return self.folder / f"{step}.json"

    def curve(self, step: str, name: str) -> Path:
        return self.plot(name if step == "train" else f"{step}_{name}")

    def plot(self, name: str) -> Path:
        return self.folder / "plots" / f"{name}.json"


def as_json(content: object) -> str:
    return json.dumps(content, indent=1) + "\n"


def write_json(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(as_json(content), encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
