"""Commands for a project and its pipeline: init, settings and stage."""

import argparse
from importlib import import_module
from pathlib import Path

from pipeline.commands import AddCommand, add_dataset_option, add_set_option
from pipeline.project.paths import Project
from pipeline.project.signals import end_with_parent

STAGES = (
    "link",
    "configure",
    "prepare",
    "pretrain",
    "mean_weights",
    "train",
    "evaluate",
    "report",
    "export",
    "register",
)


def add_commands(command: AddCommand) -> None:
    init = command(_init)
    init.add_argument("folder", type=Path, metavar="DIR")
    init.add_argument(
        "--data", type=Path, metavar="PATH", help="a folder or zip file; without it, the demos"
    )
    init.add_argument(
        "--model",
        choices=("lrfnet", "glpnet"),
        help="default: lrfnet for thermal, glpnet for depth",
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

    command(_settings).add_argument("experiment", metavar="EXPERIMENT")

    stage = command(_stage)
    stage.add_argument("stage", choices=STAGES)
    stage.add_argument("experiment", nargs="?", default="", metavar="EXPERIMENT")


def _init(options: argparse.Namespace) -> None:
    """Make a project in which `dvc repro` runs."""
    from shlex import quote

    from pipeline.config.assignments import parse_assignments
    from pipeline.scaffold.init import init_fine_tuning, init_project
    from rgbx.base.validation import mapping

    overrides = parse_assignments(options.set)
    chosen = options.data, options.dataset, options.model, options.recipe
    if options.start:
        names = init_fine_tuning(options.start, options.folder, *chosen, overrides)
    else:
        weights = mapping(overrides.get("network"), "network").get("pretrained")
        if isinstance(weights, str) and Path(weights).exists():  # as typed, it is relative to here
            overrides["network"]["pretrained"] = str(Path(weights).absolute())
        names = init_project(options.folder, *chosen, overrides)
    print(f"Made {options.folder} with {' and '.join(names)}. Look over its params.yaml, then run:")
    print(f"  cd {quote(str(options.folder))} && dvc repro")


def _settings(options: argparse.Namespace) -> None:
    """Check params.yaml, and print every setting of an experiment."""
    from pipeline.config.params import as_yaml, read_params

    experiment = read_params(Project.here().params).experiment(options.experiment)
    print(as_yaml(experiment.as_written()), end="")


def _stage(options: argparse.Namespace) -> None:
    """Run one stage. dvc.yaml calls this."""
    from pipeline.project import links
    from pipeline.stages import configure

    project = Project.here()
    end_with_parent()
    if options.stage == "link":
        links.run(project)
    elif options.stage == "configure":
        configure.run(project)
    else:
        stage = configure.configured(project, options.experiment)
        import_module(f"pipeline.stages.{options.stage}").run(stage)
