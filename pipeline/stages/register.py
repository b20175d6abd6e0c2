"""Brings MLflow up to date with an experiment's results. Doing it twice changes nothing."""

import tempfile
from pathlib import Path

from pipeline.registry.archiving import archived
from pipeline.registry.storing import log_results, register, run_for
from pipeline.registry.version_files import gather
from pipeline.registry.versions import CHALLENGER
from pipeline.stages.resume_records import ResumeRecords
from pipeline.stages.runner import StageRunner
from pipeline.tracking.record import RunRecord, extra_records, trained_settings
from pipeline.tracking.tracker import Tracker, explained


def register_results(runner: StageRunner) -> None:
    with explained(runner.params.mlflow), tempfile.TemporaryDirectory() as folder:
        _register(runner, Path(folder))
    ResumeRecords(runner.project, runner.params.mlflow, runner.owner).forget()


def _register(runner: StageRunner, files: Path) -> None:
    project, results, name = runner.project, runner.results, runner.experiment.name
    record = RunRecord.read(results.run)
    extra = extra_records(results, runner.experiment.architecture.model)
    gather(results, trained_settings(record, extra), files)
    tracker = Tracker(project, runner.params.mlflow)
    for earlier in extra.values():
        tracker.restore(earlier)
    if project.root != project.home:
        log_results(tracker.client, run_for(tracker, name, record, files), files)
        print("Logged. A trial in a temporary copy is registered once it is applied.")
        return
    with archived(tracker.client, project, name, runner.params.mlflow):
        version, new = register(tracker, name, record, files)
    verb = "Registered" if new else "Already registered:"
    print(f"{verb} {name} version {version} as @{CHALLENGER}")
