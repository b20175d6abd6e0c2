"""Commands for a project and its pipeline: init, upgrade, settings and stage."""

import argparse
from pathlib import Path

from pipeline.commands import AddCommand, add_dataset_option, add_set_option
from pipeline.project.paths import Project
from rgbx.base.errors import RgbxError, suggest


def add_commands(command: AddCommand) -> None:
    init = command(_init)
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument(
        "--data", type=Path, metavar="PATH", help="a folder or zip file; without it, the demos"
    )
    init.add_argument(
        "--model",
        metavar="NAME",
        help="vitfuse, lrfnet, glpnet, or another package's; default: the first that fits",
    )
    init.add_argument(
        "--recipe", metavar="NAME", help="paper, quick or tuned (the default with --data)"
    )
    init.add_argument(
        "--from",
        dest="start",
        metavar="MODEL",
        help="fine-tune this model folder, or models:/NAME@ALIAS",
    )
    add_dataset_option(init)
    add_set_option(init, "train.epochs=1")

    command(_upgrade)
    command(_settings).add_argument("experiment", metavar="EXPERIMENT")

    stage = command(_stage)
    stage.add_argument("step", metavar="STEP", help="link, configure, or a step of the experiment")
    stage.add_argument("experiment", nargs="?", default="", metavar="EXPERIMENT")


def _init(options: argparse.Namespace) -> None:
    """Make a project in which `dvc repro` runs."""
    from shlex import quote

    from pipeline.config.assignments import parse_assignments
    from pipeline.scaffold.init import ProjectPlan, init_fine_tuning, init_project
    from rgbx.base.validation import mapping

    overrides = parse_assignments(options.set)
    plan = ProjectPlan(options.data, options.dataset, options.model, options.recipe, overrides)
    if options.start:
        selected = init_fine_tuning(options.folder, plan, options.start)
    else:
        weights = mapping(overrides.get("network"), "network").get("pretrained")
        if isinstance(weights, str) and Path(weights).exists():  # as typed, it is relative to here
            overrides["network"]["pretrained"] = str(Path(weights).absolute())
        selected = init_project(options.folder, plan)
    made = ", ".join(f"{one.name} (recipe {one.recipe})" for one in selected)
    print(f"Made {options.folder} with {made}.\nLook over its params.yaml, then run:")
    print(f"  cd {quote(str(options.folder))} && dvc repro")


def _upgrade(options: argparse.Namespace) -> None:
    """Bring this project to the installed release, without training anything again."""
    from pipeline.scaffold.upgrade import upgrade

    print(*upgrade(Project.here()), sep="\n")


def _settings(options: argparse.Namespace) -> None:
    """Check params.yaml, and print every setting of an experiment."""
    from pipeline.config.params import read_params
    from pipeline.config.yaml_files import as_yaml

    experiment = read_params(Project.here().params).experiment(options.experiment)
    print(as_yaml(experiment.as_written()), end="")


def _stage(options: argparse.Namespace) -> None:
    """Run one stage. dvc.yaml calls this."""
    from pipeline.project.orphans import end_with_parent, only_process

    end_with_parent()
    project = Project.here()
    with only_process(project, f"{options.step} {options.experiment}".strip()):
        _run_stage(project, options.step, options.experiment)


def _run_stage(project: Project, step: str, experiment: str) -> None:
    from pipeline.project import links
    from pipeline.stages.configure import check_upgraded, configure, configured
    from pipeline.stages.steps import stage_steps

    if step == "link":
        return links.run(project)
    check_upgraded(project)
    if step == "configure":
        return configure(project)
    runner = configured(project, experiment)
    steps = stage_steps(runner.experiment, runner.params.mlflow)
    if step not in steps:
        raise RgbxError(f"{experiment} has no step {step!r}. {suggest(step, steps)}")
    return steps[step].run(runner)
