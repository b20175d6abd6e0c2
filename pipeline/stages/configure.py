"""Checks params.yaml, and gives DVC files that change exactly when a stage must rerun.

DVC can neither look a setting up through an experiment's name nor see installed code. So each
stage depends on a stamp, which holds its step's fingerprint, and on links to the user's files.
"""

import re
from importlib.metadata import version
from typing import Any

import rgbx
from pipeline.config.params import (
    MlflowSettings,
    Params,
    parse_params_text,
    read_params,
    read_project_file,
)
from pipeline.project.links import (
    check_apart,
    describe_linked_folders,
    link,
    link_code,
    set_recheck,
)
from pipeline.project.paths import PARAMS_FILE, STAGES_FILE, Project
from pipeline.registry.pretrained import named_weights
from pipeline.stages.runner import StageRunner
from pipeline.stages.steps import stage_steps
from rgbx.base.atomic import replacing, write_whole
from rgbx.base.digests import digest
from rgbx.base.errors import RgbxError
from rgbx.base.plugins import LAYOUT_GROUP, plugins
from rgbx.data.readers.catalogue import check_present, data_folder
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.network_check import check_networks
from rgbx.experiments.results import write_json
from rgbx.experiments.step import Step, fingerprint
from rgbx.models.catalogue import BUILT_IN
from rgbx.models.folder import read_config

EARLIER_SETTINGS_FILE = "params.json"
"""Releases up to 0.3.0 wrote it. Their stamps cannot be compared with today's."""


def configure(project: Project) -> None:
    text = read_project_file(project.params)
    params = parse_params_text(text, project.params)
    selected = list(map(params.experiment, params.selected))
    _check_stages_exist(project, selected)
    _check_new_networks(project, params)
    link_code(project)  # this may be another installation than the linked one
    with replacing(project.settings) as folder:
        # Later stages read this copy, so editing params.yaml during a run cannot mix settings.
        write_whole(folder / PARAMS_FILE, text)
        for experiment in selected:
            _link_inputs(project, experiment, params.mlflow)
            runner = StageRunner.of(project, params, experiment.name)
            for step in stage_steps(experiment, params.mlflow).values():
                write_json(folder / experiment.name / f"{step.name}.json", _stamp(runner, step))
    if plugins(LAYOUT_GROUP) or any(experiment.model not in BUILT_IN for experiment in selected):
        set_recheck(project, True)  # DVC does not watch other packages' code


def _stamp(runner: StageRunner, step: Step) -> dict[str, Any]:
    """The splits also depend on the frames of a model to start from, if it records them."""
    start = runner.named_weights() if step.name == "prepare" else None
    frames = read_config(start).frames if start and start.is_dir() else None
    return fingerprint(step) | ({"start": digest(frames.model_dump())} if frames else {})


def configured(project: Project, name: str) -> StageRunner:
    """An experiment as `configure` last saw it."""
    if not (project.settings / PARAMS_FILE).is_file():
        raise RgbxError("This project has not been configured. Run `dvc repro`.")
    return StageRunner.of(project, read_params(project.settings / PARAMS_FILE), name)


def check_upgraded(project: Project) -> None:
    if (project.settings / EARLIER_SETTINGS_FILE).exists():
        raise RgbxError(
            "This project was last run by an earlier rgbx, and all of it would be trained again. "
            "Run `rgbx upgrade`, which keeps its results."
        )


def has_stages(dvc_yaml: str, model: str) -> bool:
    return bool(re.search(rf"selected\.{re.escape(model)}\s*}}", dvc_yaml))


def _check_stages_exist(project: Project, selected: list[Experiment]) -> None:
    stages = read_project_file(project.root / STAGES_FILE)
    for experiment in selected:
        if not has_stages(stages, experiment.model):
            raise RgbxError(
                f"{STAGES_FILE} has no stages for {experiment.model}. `rgbx upgrade` adds them."
            )


def _check_new_networks(project: Project, params: Params) -> None:
    """Those that have passed with these releases are not worth the seconds that it takes."""
    memo = project.state / "checked-networks.txt"
    passed = set(memo.read_text().split()) if memo.exists() else set()
    releases = rgbx.__version__, version("timm")
    by_key = {digest(e.architecture.model_dump(), releases): e for e in params.experiments.values()}
    if new := [experiment for key, experiment in by_key.items() if key not in passed]:
        check_networks(new)
        project.state.mkdir(exist_ok=True)
        write_whole(memo, "\n".join(sorted(passed | by_key.keys())))


def _link_inputs(project: Project, experiment: Experiment, mlflow: MlflowSettings) -> None:
    data = data_folder(project.locate(experiment.data.path)) if experiment.data.path else None
    if data:
        check_apart(project.home, data)
        if not project.results(experiment.name).shards.exists():
            check_present(data, experiment.data)
        elif not data.exists():
            print(f"{data} is absent. To go on from its shards, run `dvc repro --allow-missing`.")
            set_recheck(project, True)
    weights = named_weights(project, experiment, mlflow)
    if weights and weights.is_dir():
        set_recheck(project, True)  # or neither a moved alias nor new frames would be seen
    for name, target in (("data", data), ("weights", weights)):
        link(project, f"inputs/{experiment.name}/{name}", target)
    describe_linked_folders(project, f"inputs/{experiment.name}/linked", data)
