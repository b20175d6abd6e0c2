"""The experiment's report.html."""

from pipeline.report.page import write_report
from pipeline.report.subject import Subject
from pipeline.stages import Stage


def run(stage: Stage) -> None:
    write_report([Subject(stage.experiment.name, stage.results)], stage.results.report)
