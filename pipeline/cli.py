"""The `rgbx` command. Each command imports what it needs, so that `--help` answers at once."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

import rgbx
from pipeline.project import Project

STAGES = (
    "link",
    "configure",
    "prepare",
    "pretrain",
    "mean_weights",
    "train",
    "evaluate",
    "register",
)
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        return options.run(options) or 0
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (rgbx.RgbxError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="rgbx", description=rgbx.__doc__)
    parser.add_argument("--version", action="version", version=rgbx.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[argparse.Namespace], int | None]) -> argparse.ArgumentParser:
        added = commands.add_parser(
            run.__name__.lstrip("_"), help=run.__doc__, description=run.__doc__
        )
        added.set_defaults(run=run)
        return added

    init, check = command(_init), command(_check)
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
    source = check.add_mutually_exclusive_group(required=True)
    source.add_argument("path", type=Path, nargs="?", metavar="PATH", help="a folder or zip file")
    source.add_argument(
        "--experiment", metavar="NAME", help="check the data of this experiment in params.yaml"
    )
    check.add_argument("--json", action="store_true", help="print JSON")
    check.add_argument(
        "--sheet",
        type=Path,
        metavar="FILE.png",
        help="the contact sheet; default: a temporary file",
    )
    for both, example in ((init, "train.epochs=1"), (check, "data.x_kind=depth")):
        both.add_argument(
            "--dataset",
            metavar="NAME",
            help="mfnet, pst900, nyuv2 or sunrgbd; without it, your own data",
        )
        both.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help=f"a setting, such as {example}; may be repeated",
        )

    download = command(_download)
    download.add_argument("dataset", choices=("nyuv2", "sunrgbd"))
    download.add_argument("folder", type=Path, metavar="FOLDER")
    download.add_argument(
        "--mirror", metavar="URL", help="a folder on a server that has the same files"
    )
    command(_settings).add_argument("experiment", metavar="EXPERIMENT")
    command(_register).add_argument(
        "experiments", nargs="*", metavar="EXPERIMENT", help="default: the selected ones"
    )
    command(_ui).add_argument("--port", type=int, default=5000)
    stage = command(_stage)
    stage.add_argument("stage", choices=STAGES)
    stage.add_argument("experiment", nargs="?", default="", metavar="EXPERIMENT")
    return parser


def _init(options: argparse.Namespace) -> None:
    """Make a project in which `dvc repro` runs."""
    from shlex import quote

    from pipeline.assignments import parse_assignments
    from pipeline.scaffold import init_project

    overrides = parse_assignments(options.set)
    names = init_project(
        options.folder, options.data, options.dataset, options.model, options.recipe, overrides
    )
    print(f"Made {options.folder} with {' and '.join(names)}. Look over its params.yaml, then run:")
    print(f"  cd {quote(str(options.folder))} && dvc repro")


def _check(options: argparse.Namespace) -> int:
    """Read a data set whole, list every problem, and draw a contact sheet."""
    from pipeline.check import run_check

    return run_check(
        options.path, options.experiment, options.dataset, options.set, options.sheet, options.json
    )


def _download(options: argparse.Namespace) -> None:
    """Fetch NYU-Depth v2 or SUN RGB-D from its authors."""
    from rgbx.data.download import DOWNLOADS, download

    download(DOWNLOADS[options.dataset], options.folder, options.mirror)
    print(f"{options.dataset} is in {options.folder}")


def _settings(options: argparse.Namespace) -> None:
    """Check params.yaml, and print every setting of an experiment."""
    from ruamel.yaml import YAML

    from pipeline.params import read_params

    yaml = YAML(typ="safe")
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(
        read_params(Project.here().params).experiment(options.experiment).as_written(), sys.stdout
    )


def _register(options: argparse.Namespace) -> None:
    """Refill MLflow from results/, without training."""
    from pipeline.params import read_params
    from pipeline.stages import Stage, register

    project = Project.here()
    params = read_params(project.params)
    for name in options.experiments or params.selected:
        if not project.results(name).metrics.is_file():
            raise rgbx.RgbxError(
                f"{params.experiment(name).name} has no results. Run `dvc repro` or `dvc pull`."
            )
        register.run(Stage(project, params.experiment(name), params.mlflow))


def _ui(options: argparse.Namespace) -> None:
    """Open MLflow's pages for this project, on this machine alone."""
    from pipeline.params import read_params

    project = Project.here()
    uri = project.tracking_uri(read_params(project.params).mlflow.tracking_uri)
    if uri.startswith("http"):
        print(f"Open {uri}")
        return
    print(f"Open http://127.0.0.1:{options.port}", flush=True)
    server = [
        "-m",
        "mlflow",
        "ui",
        "--backend-store-uri",
        uri,
        "--workers",
        "1",
        "--port",
        str(options.port),
    ]
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"  # nine idle processes otherwise
    os.execv(sys.executable, [sys.executable, *server, "--host", "127.0.0.1"])


def _stage(options: argparse.Namespace) -> None:
    """Run one stage. dvc.yaml calls this."""
    from pipeline import links
    from pipeline.stages import configure

    project = Project.here()
    if options.stage == "link":
        links.run(project)
    elif options.stage == "configure":
        configure.run(project)
    else:
        stage = configure.configured(project, options.experiment)
        import_module(f"pipeline.stages.{options.stage}").run(stage)
