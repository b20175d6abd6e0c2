"""Brings MLflow up to date with an experiment's results. Doing it twice changes nothing."""

from pipeline.registry.exports import attach_exports
from pipeline.registry.versions import CHALLENGER, Version, register
from pipeline.stages.resume_records import ResumeRecords
from pipeline.stages.runner import StageRunner
from pipeline.tracking.record import RunRecord, extra_records, trained_settings
from pipeline.tracking.tracker import Tracker, as_scores, explained, log_scores
from rgbx.base.digests import file_digest
from rgbx.experiments.results import read_json
from rgbx.export.settings import RECORD_FILE, ExportRecord
from rgbx.models.folder import WEIGHTS_FILE


def register_results(runner: StageRunner) -> None:
    with explained(runner.params.mlflow):
        _register(runner)
    ResumeRecords(runner.project, runner.params.mlflow, runner.owner).forget()


def _register(runner: StageRunner) -> None:
    results, name = runner.results, runner.experiment.name
    record, metrics = RunRecord.read(results.run), read_json(results.metrics)
    extra = extra_records(results, runner.experiment.architecture.model)
    tracker = Tracker(runner.project, runner.params.mlflow)
    for earlier in extra.values():
        tracker.restore(earlier)
    run_id = tracker.restore(record)
    log_scores(tracker.client, run_id, as_scores(metrics, read_json(results.classes)))
    tracker.client.log_dict(run_id, trained_settings(record, extra), "experiment.json")
    for file in (results.metrics, results.classes, results.report, results.manifest):
        if file.is_file():
            tracker.client.log_artifact(run_id, str(file))
    if runner.project.root != runner.project.home:
        print("Logged. A trial in a temporary copy is registered once it is applied.")
        return
    scores = {f"{split}_miou": str(values["miou"]) for split, values in metrics.items()}
    version, new = register(tracker, run_id, name, results.model, record.tags | scores)
    if (results.export / RECORD_FILE).is_file():
        exports = ExportRecord.read(results.export / RECORD_FILE)
        if exports.weights_sha256 == file_digest(results.model / WEIGHTS_FILE):
            attach_exports(Version(tracker.client, name, version), results.export, exports)
    verb = "Registered" if new else "Already registered:"
    print(f"{verb} {name} version {version} as @{CHALLENGER}")
