"""What `network.pretrained` names in a project, where it may also be a registered model."""

import shutil
from functools import cache
from pathlib import Path

from pipeline.config.params import MlflowSettings
from pipeline.project.paths import Project
from rgbx.base.atomic import replacing
from rgbx.base.errors import RgbxError
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.pretrained import check_pretrained, naming_setting
from rgbx.models.folder import REGISTERED


def named_weights(project: Project, experiment: Experiment, mlflow: MlflowSettings) -> Path | None:
    """A file or a model folder that fits the experiment. None if the setting is a switch."""
    name = experiment.pretrained
    if isinstance(name, bool):
        return None
    with naming_setting(experiment):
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
    return check_pretrained(experiment, path)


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
