"""The folder of an experiment's results."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SPLITS_FILE = "splits.json"
WORK_FOLDER = ".work"
"""Where `rgbx.train` keeps its results, in the model folder that it writes."""


@dataclass
class Results:
    folder: Path

    def __post_init__(self) -> None:
        self.scenes = self.folder / "scenes"
        self.shards = self.folder / "shards"
        self.manifest = self.shards / "manifest.json"
        self.model = self.folder / "model"
        self.run = self.folder / "run.json"
        self.metrics = self.folder / "metrics.json"
        self.classes = self.folder / "classes.json"
        self.frames = self.folder / "frames.json"
        self.report = self.folder / "report.html"
        self.export = self.folder / "export"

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
