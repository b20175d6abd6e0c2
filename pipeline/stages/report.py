"""The experiment's report.html."""

from pipeline.report.page import write_report
from pipeline.report.results import ExperimentResults
from pipeline.stages import Stage


def run(stage: Stage) -> None:
    write_report([ExperimentResults(stage.experiment.name, stage.results)], stage.results.report)
