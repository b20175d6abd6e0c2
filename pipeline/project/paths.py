"""Where things are in a project. dvc.yaml names the same paths."""

import os
from dataclasses import dataclass
from pathlib import Path

from rgbx.experiments.results import Results

PARAMS_FILE, STAGES_FILE = "params.yaml", "dvc.yaml"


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

    @property
    def settings(self) -> Path:
        """What the `configure` stage writes."""
        return self.state / "settings"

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

    def results(self, experiment: str) -> Results:
        return Results(self.root / "results" / experiment)


def link_to(path: Path, target: Path) -> None:
    """A relative link, so that the project can be moved or copied."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))
