"""Where things are in a project. dvc.yaml names the same paths."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PARAMS_FILE = "params.yaml"
REGISTERED = "models:/"


@dataclass(frozen=True)
class Project:
    root: Path
    home: Path
    """The user's own folder. It differs from `root` in `dvc exp run --temp`, whose copy of the
    project has neither the raw data nor the MLflow database."""

    @classmethod
    def here(cls) -> "Project":
        root = Path.cwd()
        outer = Path(os.environ.get("DVC_ROOT", root))
        return cls(root, outer if root.is_relative_to(outer.resolve() / ".dvc") else root)

    @property
    def params(self) -> Path:
        return self.root / PARAMS_FILE

    @property
    def state(self) -> Path:
        return self.root / ".rgbx"

    def locate(self, path: str) -> Path:
        """A path that the user wrote in params.yaml."""
        return self.home / Path(path).expanduser()

    def tracking_uri(self, configured: str | None) -> str:
        return configured or f"sqlite:///{self.home / 'mlflow.db'}"

    def shards_with(self, fingerprint: str, *also: Path) -> Path | None:
        """Any experiment's shards that hold these very frames."""
        from rgbx.data.manifest import MANIFEST_FILE, Manifest

        for folder in (*also, *sorted(self.root.glob("results/*/shards"))):
            manifest = folder / MANIFEST_FILE
            if manifest.is_file() and Manifest.read(manifest).fingerprint == fingerprint:
                return folder
        return None

    def results(self, experiment: str) -> "Results":
        return Results(self.root / "results" / experiment)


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


def link_to(path: Path, target: Path) -> None:
    """A relative link, so that the project can be moved or copied."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))
