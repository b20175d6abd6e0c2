"""Where things are in a project. dvc.yaml names the same paths."""

import os
from dataclasses import dataclass
from pathlib import Path

from rgbx.experiments.results import SPLITS_FILE, Results

PARAMS_FILE, STAGES_FILE = "params.yaml", "dvc.yaml"
DATABASE_FILE, ARTIFACTS_FOLDER = "mlflow.db", "mlartifacts"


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

    @property
    def splits(self) -> Path:
        return self.home / SPLITS_FILE

    @property
    def registry(self) -> Path:
        return self.home / "registry"

    @property
    def changes_page(self) -> Path:
        return self.root / "results" / "changes.html"

    def locate(self, path: str) -> Path:
        """A path that the user wrote in params.yaml."""
        return self.home / Path(path).expanduser()

    def tracking_uri(self, configured: str | None) -> str:
        return configured or f"sqlite:///{self.home / DATABASE_FILE}"

    def all_shards(self) -> list[Path]:
        return sorted(self.root.glob("results/*/shards"))

    def results(self, experiment: str) -> Results:
        return Results(self.root / "results" / experiment)


def sqlite_file(uri: str) -> Path | None:
    return Path(uri.removeprefix("sqlite:///")) if uri.startswith("sqlite:///") else None


def link_to(path: Path, target: Path) -> None:
    """A relative link, so that the project can be moved or copied."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))
