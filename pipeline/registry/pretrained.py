"""What `network.pretrained` names: a backbone's weights, a model folder or a registered model."""

import shutil
from functools import cache
from pathlib import Path

from pipeline.config.params import MlflowSettings
from pipeline.project.paths import REGISTERED, Project
from rgbx.base.atomic import replacing
from rgbx.base.digests import digest, file_digest
from rgbx.base.errors import RgbxError
from rgbx.experiments.experiment import Experiment
from rgbx.models.folder import CONFIG_FILE, WEIGHTS_FILE, read_config


def named_start(project: Project, experiment: Experiment, mlflow: MlflowSettings) -> Path | None:
    """A file or a model folder that fits the experiment. None if the setting is a switch."""
    name = experiment.pretrained
    if isinstance(name, bool):
        return None
    try:
        if name.startswith(f"{REGISTERED}{experiment.name}@"):
            raise RgbxError(
                "each run would move this alias, and train on from the last. Name a version, "
                f"such as {REGISTERED}{experiment.name}/1."
            )
        path = _kept(project, name, mlflow) if name.startswith(REGISTERED) else project.locate(name)
        if path.resolve().is_relative_to(project.locate(f"results/{experiment.name}").resolve()):
            raise RgbxError(
                f"this training would replace {name}. Copy it out of results, "
                "or give the new experiment another name."
            )
        if not path.exists():
            raise RgbxError(f"{path} does not exist.")
        if path.is_dir():
            experiment.architecture.check_same(read_config(path).architecture)
            if not (path / WEIGHTS_FILE).is_file():
                raise RgbxError(f"{path} holds no {WEIGHTS_FILE}.")
        elif path.name == CONFIG_FILE or (
            path.name == WEIGHTS_FILE and path.with_name(CONFIG_FILE).exists()
        ):
            raise RgbxError(f"this is part of a model. Give its folder, {path.parent}.")
    except RgbxError as error:
        raise RgbxError(f"experiments.{experiment.name}.network.pretrained: {error}") from None
    return path


def start_digest(path: Path | None) -> str | None:
    if path and path.is_dir():
        return digest([file_digest(path / name) for name in (CONFIG_FILE, WEIGHTS_FILE)])
    return file_digest(path) if path else None


@cache
def _kept(project: Project, uri: str, mlflow: MlflowSettings) -> Path:
    """Cached, so that a sweep's trials agree even if the alias moves."""
    from pipeline.registry.lookup import registered

    with registered(uri, mlflow) as version:
        folder = project.state / "starts" / version.run_id
        if not folder.exists():
            with version.model_folder() as model, replacing(folder) as copy:
                shutil.copytree(model, copy, dirs_exist_ok=True)
    return folder
