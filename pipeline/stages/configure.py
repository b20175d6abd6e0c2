"""Checks params.yaml, and gives DVC files that change exactly when a stage must rerun.

DVC can neither look a setting up through an experiment's name nor see installed code. So each
stage depends on a stamp of its own settings and source, and on links to the user's files.
"""

from importlib.metadata import version
from typing import Any

from pipeline.config.params import MlflowSettings, Params, check_backbones, read_params
from pipeline.project.links import (
    check_apart,
    describe_linked_folders,
    link,
    link_code,
    set_recheck,
)
from pipeline.project.paths import REGISTERED, Project
from pipeline.registry.pretrained import named_start
from pipeline.stages import Stage
from rgbx.base.atomic import replacing, write_whole
from rgbx.base.digests import file_digest
from rgbx.base.errors import RgbxError
from rgbx.data.readers.catalogue import check_present, data_folder
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.results import write_json
from rgbx.experiments.source import PACKAGES, source_digest
from rgbx.models.catalogue import MODELS
from rgbx.training.settings import LossSettings, TrainSettings

RESOLVED_FILE = "params.json"


def run(project: Project) -> None:
    params = read_params(project.params)
    _check_new_backbones(project, params)
    link_code(project)  # this may be another installation than the linked one
    with replacing(project.state / "settings") as folder:
        # Later stages read this copy, so editing params.yaml during a run cannot mix settings.
        write_json(folder / RESOLVED_FILE, params.model_dump(mode="json"))
        for experiment in map(params.experiment, params.selected):
            _link_inputs(project, experiment, params.mlflow)
            for stage, stamp in stamps(experiment, params.mlflow).items():
                write_json(folder / experiment.name / f"{stage}.json", stamp)


def configured(project: Project, name: str) -> Stage:
    """An experiment as `run` last resolved it."""
    resolved = project.state / "settings" / RESOLVED_FILE
    if not resolved.is_file():
        raise RgbxError("This project has not been configured. Run `dvc repro`.")
    params = Params.model_validate_json(resolved.read_bytes())
    return Stage.of(project, params, name)


def stamps(experiment: Experiment, mlflow: MlflowSettings) -> dict[str, dict[str, Any]]:
    def training(train: TrainSettings, loss: LossSettings) -> dict[str, Any]:
        return {"network": experiment.network, "train": train.effective(), "loss": loss.effective()}

    splits = {"splits": sorted(set(experiment.evaluate.splits))}
    settings: dict[str, dict[str, Any]] = {
        "prepare": experiment.data.model_dump(mode="json"),
        "train": training(experiment.train, experiment.loss),
        "evaluate": experiment.evaluate.model_dump(exclude={"workers"}) | splits,
        "export": experiment.export.model_dump() | splits,
        "report": {"template": file_digest(PACKAGES["pipeline"] / "report" / "page.html")},
        "register": mlflow.model_dump(),
    }
    if experiment.pretrain:
        first = training(experiment.pretrain, experiment.pretrain_loss)
        settings["pretrain"] = first if experiment.guided else {}
        settings["mean_weights"] = {}
    # What a stage runs without an import statement.
    network = MODELS[experiment.model].module
    loaded = {"prepare": [], "register": ["pipeline.registry.served_model"]}
    return {
        stage: {
            "settings": values,
            "code": source_digest(f"pipeline.stages.{stage}", *loaded.get(stage, [network])),
        }
        for stage, values in settings.items()
    }


def _check_new_backbones(project: Project, params: Params) -> None:
    """Names that this timm is known to have are not worth the seconds that it takes to import."""
    memo = project.state / f"timm-{version('timm')}.txt"
    known = memo.read_text().splitlines() if memo.exists() else []
    new = [e for e in params.experiments.values() if e.network["backbone"] not in known]
    if new:
        check_backbones(new)
        project.state.mkdir(exist_ok=True)
        write_whole(memo, "\n".join({*known, *(e.network["backbone"] for e in new)}))


def _link_inputs(project: Project, experiment: Experiment, mlflow: MlflowSettings) -> None:
    data = data_folder(project.locate(experiment.data.path)) if experiment.data.path else None
    if data:
        check_apart(project.home, data)
        if not project.results(experiment.name).shards.exists():
            check_present(data, experiment.data)
        elif not data.exists():
            print(f"{data} is absent. To go on from its shards, run `dvc repro --allow-missing`.")
            set_recheck(project, True)
    weights = named_start(project, experiment, mlflow)
    if str(experiment.pretrained).startswith(REGISTERED):
        set_recheck(project, True)  # DVC cannot see an alias move
    for name, target in (("data", data), ("weights", weights)):
        link(project, f"inputs/{experiment.name}/{name}", target)
    describe_linked_folders(project, f"inputs/{experiment.name}/linked", data)
