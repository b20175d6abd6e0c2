"""Where things are in a project. dvc.yaml names the same paths."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rgbx.base.errors import RgbxError
from rgbx.experiments.results import SPLITS_FILE, Results

if TYPE_CHECKING:
    from rgbx.models.folder import ModelConfig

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

    def shards_now(self, config: "ModelConfig") -> Path | None:
        """Those that a model's experiment has today, whose data may have grown since."""
        results = self.results(str(config.origin.get("experiment")))
        return results.shards if results.manifest.is_file() else None

    def check_outside_registry(self, out: Path) -> None:
        for folder in (self.registry, self.home / ARTIFACTS_FOLDER):
            if self.params.is_file() and out.resolve().is_relative_to(folder.resolve()):
                raise RgbxError(
                    f"{out} is in the registry, which never changes. Give another --out."
                )

    def results(self, experiment: str) -> Results:
        return Results(self.root / "results" / experiment)


def sqlite_file(uri: str) -> Path | None:
    return Path(uri.removeprefix("sqlite:///")) if uri.startswith("sqlite:///") else None


def link_to(path: Path, target: Path) -> None:
    """A relative link, so that the project can be moved or copied."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))
