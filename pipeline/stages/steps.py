"""The steps that `dvc repro` runs: the library's, and those that only a project has."""

from typing import Any

from pipeline.config.params import MlflowSettings
from rgbx.base.source import package_folder
from rgbx.experiments.experiment import Experiment
from rgbx.experiments.runner import Runner
from rgbx.experiments.step import Step
from rgbx.experiments.steps import steps_of


def stage_steps(experiment: Experiment, mlflow: MlflowSettings) -> dict[str, Step]:
    code = (f"{__name__}:_report", experiment.architecture.model.network)
    folder = package_folder("pipeline") / "report"
    templates = (folder / "page.html", folder / "head.html", folder / "parts.html")
    stored = "pipeline.registry.served_model:RegisteredModel"
    return steps_of(experiment) | {
        "report": Step("report", _report, {}, code, data_files=templates),
        "register": Step(
            "register", _register, mlflow.model_dump(), (f"{__name__}:_register", stored)
        ),
    }


def _report(runner: Runner) -> None:
    from pipeline.report.page import write_report
    from pipeline.report.results import ExperimentResults

    write_report([ExperimentResults(runner.experiment.name, runner.results)], runner.results.report)


def _register(runner: Any) -> None:
    from pipeline.stages.register import register_results

    register_results(runner)
