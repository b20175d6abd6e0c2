"""Commands for MLflow and its registry."""

import argparse
import os
import sys

from pipeline.commands import AddCommand
from pipeline.project import Project
from rgbx.errors import RgbxError


def add_commands(command: AddCommand) -> None:
    command(_register).add_argument(
        "experiments", nargs="*", metavar="EXPERIMENT", help="default: the selected ones"
    )
    command(_ui).add_argument("--port", type=int, default=5000)


def _register(options: argparse.Namespace) -> None:
    """Refill MLflow from results/, without training."""
    from pipeline.params import read_params
    from pipeline.stages import Stage, register

    project = Project.here()
    params = read_params(project.params)
    for name in options.experiments or params.selected:
        if not project.results(name).metrics.is_file():
            raise RgbxError(
                f"{params.experiment(name).name} has no results. Run `dvc repro` or `dvc pull`."
            )
        register.run(Stage.of(project, params, name))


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
