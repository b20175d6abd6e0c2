"""Commands for MLflow and its registry."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from pipeline.commands import AddCommand, positive
from pipeline.project.paths import Project
from rgbx.base.errors import RgbxError

if TYPE_CHECKING:
    from mlflow import MlflowClient

    from pipeline.config.params import Params

LONGEST_REASON = 500


def add_commands(command: AddCommand) -> None:
    command(_register).add_argument(
        "experiments", nargs="*", metavar="EXPERIMENT", help="default: the selected ones"
    )
    promote, rollback, versions = command(_promote), command(_rollback), command(_versions)
    for parser in (promote, rollback, versions):
        parser.add_argument(
            "name", metavar="NAME", help="a registered model, named as its experiment"
        )
    promote.add_argument("--version", type=positive, metavar="N", help="default: the challenger")
    promote.add_argument(
        "--without-validation",
        action="store_true",
        help="allow a version that has no score on val, or too few frames to compare on",
    )
    promote.add_argument("--dry-run", action="store_true", help="run the gates, and change nothing")
    for parser in (promote, rollback):
        parser.add_argument(
            "--reason", type=_reason, default="", metavar="TEXT", help="for the record"
        )
    versions.add_argument(
        "--version", type=positive, metavar="N", help="show this one's whole origin"
    )
    command(_ui).add_argument("--port", type=int, default=5000)


def _register(options: argparse.Namespace) -> None:
    """Refill MLflow from registry/ and results/, without training."""
    from pipeline.config.params import read_params
    from pipeline.registry.archiving import reconcile
    from pipeline.stages.register import register_results
    from pipeline.stages.runner import StageRunner

    project = Project.here()
    params = read_params(project.params)
    reconcile(project, params.mlflow)
    for name in options.experiments or params.selected:
        if not project.results(name).metrics.is_file():
            raise RgbxError(
                f"{params.experiment(name).name} has no results. Run `dvc repro` or `dvc pull`."
            )
        register_results(StageRunner.of(project, params, name))


def _promote(options: argparse.Namespace) -> int:
    """Make a version the champion, if it passes the gates in params.yaml."""
    if options.without_validation and not options.reason:
        raise RgbxError("--without-validation needs a --reason, which is recorded.")
    from pipeline.registry.promotion import Promotion
    from pipeline.registry.versions import find_version

    with _registry(options.name, changing=not options.dry_run) as (client, params):
        candidate = find_version(client, options.name, options.version)
        limits, override = params.promotion, options.without_validation
        promotion = Promotion(Project.here(), candidate, limits, override)
        return 0 if promotion.run(options.reason, options.dry_run) else 1


def _rollback(options: argparse.Namespace) -> None:
    """Restore the champion before the present one."""
    from pipeline.registry.history import champion, champion_before, decide, decisions
    from pipeline.registry.versions import versions_of

    name, why = options.name, options.reason or "no reason given"
    with _registry(name, changing=True) as (client, _):
        current, versions = champion(client, name), versions_of(client, name)
        earlier = champion_before(decisions(client, name), current, versions)
        if not earlier:
            raise RgbxError(f"{name} has no earlier champion to go back to.")
        versions[earlier].load()
        print(decide(client, name, current, action="rolled back", version=earlier, why=why))


def _versions(options: argparse.Namespace) -> None:
    """List a model's versions and promotions, or trace one to its commit, settings and data."""
    from pipeline.registry.trace import origin, overview
    from pipeline.registry.versions import find_version

    with _registry(options.name, changing=False) as (client, _):
        if options.version:
            print(origin(find_version(client, options.name, options.version)), end="")
        else:
            print(overview(client, options.name))


@contextmanager
def _registry(name: str, changing: bool) -> Iterator[tuple["MlflowClient", "Params"]]:
    from pipeline.config.params import read_params
    from pipeline.registry.archiving import archived
    from pipeline.registry.lookup import registry_with

    project = Project.here()
    params = read_params(project.params)
    with (
        registry_with(name, params.mlflow) as client,
        archived(client, project, name, params.mlflow) if changing else nullcontext(),
    ):
        yield client, params


def _reason(text: str) -> str:
    if len(text) > LONGEST_REASON:
        raise argparse.ArgumentTypeError(f"give at most {LONGEST_REASON} characters")
    return " ".join(text.encode(errors="replace").decode().split())


def _ui(options: argparse.Namespace) -> None:
    """Open MLflow's pages for this project, on this machine alone."""
    from pipeline.config.params import read_params
    from pipeline.registry.archiving import reconcile

    project = Project.here()
    settings = read_params(project.params).mlflow
    uri = project.tracking_uri(settings.tracking_uri)
    if uri.startswith("http"):
        print(f"Open {uri}")
        return
    reconcile(project, settings)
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
