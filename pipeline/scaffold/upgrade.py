"""`rgbx upgrade`: a project's files for the installed release, with its results kept."""

from collections.abc import Iterable

import rgbx
from pipeline.config.params import read_params, read_project_file
from pipeline.config.yaml_files import as_yaml, for_editing, inline, load_yaml, rewrite
from pipeline.project.paths import PARAMS_FILE, STAGES_FILE, Project
from pipeline.project.version_control import run_dvc
from pipeline.registry.archiving import reconcile
from pipeline.scaffold.carry_over import carry_over_checkpoints, carry_over_stages
from pipeline.scaffold.dvc_yaml import dvc_yaml
from pipeline.stages.configure import configure, has_stages
from pipeline.stages.runner import StageRunner
from rgbx.models.catalogue import BUILT_IN


def upgrade(project: Project) -> list[str]:
    """Return what was done. Each part can be repeated, so an interruption does no harm."""
    params = read_params(project.params)
    models = dict.fromkeys([*BUILT_IN, *(e.model for e in params.experiments.values())])
    stages_text = _with_missing_stages(project, models)
    done = [*carry_over_stages(project, params)]
    carry_over_checkpoints(project, params)
    document = for_editing(read_project_file(project.params))
    if missing := [model for model in models if model not in (document.get("selected") or {})]:
        document["selected"] = document.get("selected") or {}
        document["selected"].update({model: inline([]) for model in missing})
        rewrite(project.params, as_yaml(document))
        done.append(f"{PARAMS_FILE}: added {', '.join(missing)} under selected.")
    if stages_text:
        rewrite(project.root / STAGES_FILE, stages_text)
        done.append(f"{STAGES_FILE}: added the stages that it lacked.")
    reconcile(project, params.mlflow)
    if first := next(iter([*params.selected, *params.experiments]), None):
        runner = StageRunner.of(project, params, first)
        runner.keep_splits(runner.split_record())  # of every experiment
    configure(project)
    run_dvc(project.root, "repro", "configure")  # so that dvc.lock knows the new stamps
    return [*done, f"The project is at rgbx {rgbx.__version__}. Commit any files that changed."]


def _with_missing_stages(project: Project, models: Iterable[str]) -> str | None:
    """A model that has stages keeps them as they are, with whatever the user has changed."""
    path = project.root / STAGES_FILE
    text = read_project_file(path)
    load_yaml(text, path)
    missing = [model for model in models if not has_stages(text, model)]
    if not missing:
        return None
    document = for_editing(text)
    for name, stage in for_editing(dvc_yaml(missing))["stages"].items():
        document["stages"].setdefault(name, stage)
    return as_yaml(document, indent_lists=True)
